import type { Resource } from '../../core/desired-state.ts'
import { plural, sentence, someOf } from '../../core/text.ts'
import { LeaseLost } from '../../ledger/lease.ts'
import { targetPage } from '../../ledger/page.ts'
import { type HeldLauncher, isSameQuarantine, type Quarantine, withLauncher } from '../../ledger/quarantine.ts'
import { isSameFailure } from '../../ledger/retry.ts'
import { isDeclaredStopped } from '../../reconcile/observe/stops.ts'
import { type Engine, servicePage } from '../engine.ts'
import { amendQuarantine, announce } from './quarantine-record.ts'
import { addressOfId, type Subject } from './subject.ts'

export interface Released {
  /** By address. */
  resumed: string[]
  /** What the quarantine paused and stays paused, and why. */
  left: { address: string; reason: string }[]
  /** With any, the release is not over, and each scan tries again. */
  problems: string[]
}

/** Resumes what a released quarantine paused, and then ends it. For the holder of the target's lease. */
export async function finishRelease(
  engine: Engine,
  connection: () => Promise<unknown>,
  subject: Subject,
  quarantine: Quarantine,
): Promise<Released> {
  const result: Released = { resumed: [], left: [], problems: [] }
  for (const held of quarantine.launchers.filter(({ resume }) => resume)) {
    try {
      const reason = await resume(engine, await connection(), subject, quarantine, held)
      if (reason === RENEWED) return { ...result, problems: [RENEWED] }
      if (reason) result.left.push({ address: held.address, reason })
      else result.resumed.push(held.address)
      // At once, so that a later try cannot lift a pause that a person has made since.
      await amendQuarantine(engine, quarantine, (current) => withLauncher(current, { ...held, resume: false }))
    } catch (error) {
      if (error instanceof LeaseLost) throw error
      result.problems.push(sentence(`Could not resume ${held.address}: ${engine.redactor.explain(error)}`))
    }
  }
  await recordRelease(engine, quarantine, result, subject.resource?.bundle)
  return result
}

const RENEWED = 'It has been quarantined again.'

/** Resolves to why it stays paused, if it does. */
async function resume(
  engine: Engine,
  client: unknown,
  { known, sessions }: Subject,
  quarantine: Quarantine,
  held: HeldLauncher,
): Promise<string | undefined> {
  const launcher = await sessions.launcher(client, held.id)
  if (!launcher) return 'It was not found.'
  if (launcher.state === 'halted') return 'It has been archived, or the platform has paused it after an error.'
  const declared = known.desired.resources.get(addressOfId(known, sessions.launcherKind, held.id))
  if (declared && isDeclaredStopped(declared)) return 'It is now declared as paused.'

  const inForce = ((await servicePage(engine)).quarantines ?? []).filter(({ release }) => !release)
  if (inForce.some((other) => isSameQuarantine(other, quarantine))) return RENEWED
  const heir = inForce.find(({ id }) => launcher.runs.includes(id))
  if (heir) {
    await amendQuarantine(engine, heir, (current) => withLauncher(current, held))
    return `It also runs ${heir.address}, and is resumed when that is released.`
  }
  if (declared) await expectWrite(engine, declared)
  // Even one that reads as active: that read may be older than our pause.
  await sessions.setPaused(client, held.id, false)
  return undefined
}

/** Without this, a pause and a resume between two scans would pass for someone else's change that was undone. */
async function expectWrite({ ledger }: Engine, { target, address }: Resource): Promise<void> {
  await ledger.update(targetPage(target), ({ bindings }) => {
    const binding = bindings.get(address)
    if (binding?.seen) bindings.set(address, { ...binding, seen: { ...binding.seen, content: undefined } })
  })
}

/** Ends the quarantine, unless something could not be resumed or it has been renewed. */
export async function recordRelease(
  engine: Engine,
  quarantine: Quarantine,
  { resumed, left, problems }: Released,
  bundle: string | null = null,
): Promise<void> {
  const about = { action: 'release', address: quarantine.address, bundle } as const
  const { actor = engine.actor, trace = engine.trace } = quarantine.release ?? {}
  await amendQuarantine({ ...engine, actor, trace }, quarantine, (current, journal) => {
    if (!current.release) return current
    if (problems.length > 0) {
      if (isSameFailure(current.problems.join(' '), problems.join(' '))) return current
      const message = `${problems[0]} That leaves ${plural(problems.length, 'pause')} to lift, and each scan tries again.`
      announce(journal, { ...about, failed: true, severity: 'high', message })
      return { ...current, problems }
    }
    const sentences = [
      'Its quarantine has ended.',
      ...(resumed.length > 0 ? [`Resumed ${someOf(resumed)}.`] : []),
      ...left.slice(0, 3).map(({ address, reason }) => `${address} was not resumed. ${reason}`),
    ]
    announce(journal, { ...about, failed: false, severity: 'low', message: sentences.join(' ') })
    return undefined
  })
}
