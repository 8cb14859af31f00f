import { type Address, parseAddress } from '../../core/address.ts'
import type { Target } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import { TOOLS } from '../../core/external.ts'
import { once } from '../../core/once.ts'
import { suggest } from '../../declared/nearest.ts'
import { audit } from '../../engine/audit.ts'
import { connect } from '../../engine/connect.ts'
import { assertNotMigrated, type Engine, servicePage } from '../../engine/engine.ts'
import { type Enforced, enforce, MAX_ACTIVE, readsLaunchers } from '../../engine/incidents/enforce.ts'
import { listSessions } from '../../engine/incidents/list-sessions.ts'
import { subjectOfQuarantine } from '../../engine/incidents/quarantine-record.ts'
import { finishRelease, type Released, recordRelease } from '../../engine/incidents/release.ts'
import { addressOfId, findSubject, readKnown, type Subject } from '../../engine/incidents/subject.ts'
import { withTarget } from '../../engine/read-target.ts'
import { isSameQuarantine, type Quarantine } from '../../ledger/quarantine.ts'

// A quarantine or a release is saved first, so it holds whatever becomes of this process. The command line then carries
// it out itself. The API can reach no platform, and leaves that to a worker.

export interface QuarantinePreview {
  address: Address
  /** The addresses of what would be paused. */
  launchers: string[]
  sessions: string[]
  warnings: string[]
}

export interface Quarantined extends Enforced {
  address: Address
  warnings: string[]
  /** Whether nothing of it is running or can start by itself, as far as was checked just now. */
  stopped: boolean
  /** Given unless it has stopped. */
  strongerSteps: readonly string[]
}

/** Reads only. */
export async function previewQuarantine(engine: Engine, address: Address): Promise<QuarantinePreview> {
  const subject = await findSubject(engine, address, 'platform')
  const { known, id, sessions } = subject
  const client = await connect(engine, known.target)
  const launchers = (readsLaunchers(subject) ? await sessions.launchers(client) : [])
    .filter(({ state, runs }) => state === 'active' && runs.includes(id))
    .map((launcher) => addressOfId(known, sessions.launcherKind, launcher.id))
  const active = await listSessions(client, subject, { state: 'active', limit: MAX_ACTIVE })
  const warnings = warningsAbout(subject, launchers)
  return { address: subject.address, launchers, sessions: active.sessions.map((session) => session.id), warnings }
}

export async function quarantineNow(
  engine: Engine,
  address: Address,
  reason: string,
  patienceMs: number,
): Promise<Quarantined> {
  const subject = await findSubject(engine, address, 'platform')
  const { target } = subject.known
  await saveQuarantine(engine, subject, reason)
  const result = await withTarget(engine, target, async (lease) => {
    const quarantine = await stored(engine, { target: target.name, id: subject.id })
    if (!quarantine || quarantine.release) throw new UserError(`someone has just released ${subject.address}`)
    const connection = once(() => connect(engine, target, lease))
    // A scan may have come first. A person waits for this check, so it is as thorough as a first one.
    return enforce(engine, connection, subject, { ...quarantine, checked: undefined }, { patienceMs })
  })
  const stopped = result.running.length + result.problems.length === 0 && readsLaunchers(subject)
  const warnings = warningsAbout(subject, result.paused)
  return {
    address: subject.address,
    ...result,
    warnings,
    stopped,
    strongerSteps: stopped ? [] : subject.sessions.strongerSteps,
  }
}

/** Resolves to the warnings. */
export async function requestQuarantine(engine: Engine, address: Address, reason: string): Promise<string[]> {
  const subject = await findSubject(engine, address, 'ledger')
  await saveQuarantine(engine, subject, reason)
  await queueGuard(engine, subject.known.target)
  return warningsAbout(subject, [])
}

/** By the address that it was given, the one that it has now, or its id. */
export async function findQuarantine(engine: Engine, address: Address): Promise<Quarantine> {
  const { quarantines = [] } = await servicePage(engine)
  const { scope, name } = parseAddress(address)
  const id = await findSubject(engine, address, 'ledger').then(
    (subject) => subject.id,
    () => name,
  )
  const found =
    quarantines.find((one) => isSameQuarantine(one, { target: scope, id })) ??
    quarantines.find((one) => one.address === address)
  if (found) return found
  const addresses = quarantines.map((one) => one.address)
  throw new UserError(`${address} is not quarantined: ${suggest(address, addresses, 'nothing is')}`)
}

export async function releaseNow(engine: Engine, address: Address): Promise<Released & { address: Address }> {
  const asked = await saveRelease(engine, address)
  const desired = await engine.declared.load()
  const target = desired.config.targets.get(asked.target)
  if (!target) return { address, ...(await releaseUnreachable(engine, asked)) }
  return withTarget(engine, target, async (lease) => {
    const quarantine = await stored(engine, asked)
    if (quarantine && !quarantine.release) throw new UserError(`someone has just quarantined ${address} again`)
    // A scan may have come first, and finished it.
    if (!quarantine) return { address, resumed: [], left: [], problems: [] }
    const subject = subjectOfQuarantine(engine, await readKnown(engine, desired, target), quarantine)
    const connection = once(() => connect(engine, target, lease))
    return { address, ...(await finishRelease(engine, connection, subject, quarantine)) }
  })
}

export async function requestRelease(engine: Engine, address: Address): Promise<void> {
  const asked = await saveRelease(engine, address)
  const target = (await engine.declared.config()).targets.get(asked.target)
  await (target ? queueGuard(engine, target) : releaseUnreachable(engine, asked))
}

/** Asking again keeps what the quarantine has paused so far, and takes back a release that is not over. */
async function saveQuarantine(engine: Engine, { known, address, id }: Subject, reason: string): Promise<void> {
  await assertNotMigrated(engine)
  const { actor, trace, clock } = engine
  const asked = { actor, at: clock.now().toISOString(), trace, target: known.target.name, address, id, reason }
  await audit(engine, 'quarantine', address, `Quarantined it: ${reason}`, (draft) => {
    const { quarantines = [] } = draft
    const earlier = quarantines.find((one) => isSameQuarantine(one, asked))
    const renewed = { ...asked, launchers: earlier?.launchers ?? [], running: earlier?.running ?? [], problems: [] }
    draft.quarantines = [...quarantines.filter((one) => one !== earlier), renewed]
  })
}

async function saveRelease(engine: Engine, address: Address): Promise<Quarantine> {
  const quarantine = await findQuarantine(engine, address)
  const release = { actor: engine.actor, at: engine.clock.now().toISOString(), trace: engine.trace }
  await audit(engine, 'release', quarantine.address, 'Released it from quarantine.', (draft) => {
    draft.quarantines = draft.quarantines?.map((one) =>
      isSameQuarantine(one, quarantine) ? { ...one, release, problems: [] } : one,
    )
  })
  return { ...quarantine, release }
}

async function releaseUnreachable(engine: Engine, quarantine: Quarantine): Promise<Released> {
  const reason = `The target ${quarantine.target} is no longer configured.`
  const left = quarantine.launchers.flatMap(({ address, resume }) => (resume ? { address, reason } : []))
  const result = { resumed: [], left, problems: [] }
  await recordRelease(engine, quarantine, result)
  return result
}

async function stored(engine: Engine, which: Pick<Quarantine, 'target' | 'id'>): Promise<Quarantine | undefined> {
  return (await servicePage(engine)).quarantines?.find((one) => isSameQuarantine(one, which))
}

function queueGuard({ queue, trace }: Engine, { name }: Target): Promise<void> {
  return queue.send([{ type: 'scan', scope: name, sessions: {}, trace }])
}

function warningsAbout(subject: Subject, launchers: readonly Address[]): string[] {
  const { known, sessions } = subject
  const observed = [subject.address, ...launchers]
    .flatMap((address) => known.desired.resources.get(address) ?? [])
    .filter(({ policy }) => policy.mode === 'observe')
  const owners = new Set(observed.map(({ external }) => (external ? TOOLS[external.tool].name : 'another tool')))
  return [
    ...[...owners].map(
      (owner) =>
        `What is paused here is only observed, and ${owner} owns it. That owner's next apply may refuse to run, or may resume it until the next scan pauses it again. Hold that apply until the release.`,
    ),
    ...(readsLaunchers(subject)
      ? []
      : [
          `The \`kinds:\` of ${known.target.name} leaves out ${sessions.launcherKind}, so none is paused. Pause them by hand.`,
        ]),
  ]
}
