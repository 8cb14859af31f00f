import { covers } from '../../core/address.ts'
import { UserError } from '../../core/errors.ts'
import { EVERY_SCOPE } from '../../core/runtime.ts'
import { suggest } from '../../declared/nearest.ts'
import { audit } from '../../engine/audit.ts'
import { assertNotMigrated, type Engine, enqueue, servicePage, targetNamed } from '../../engine/engine.ts'
import { Journal } from '../../ledger/journal.ts'
import { type Pause, SERVICE_PAGE } from '../../ledger/page.ts'
import { status } from '../queries/status.ts'

/** Stops unattended writes to one target, or to all of them and to every secret. Scans and alerts go on. */
export async function pause(engine: Engine, target?: string, reason?: string): Promise<void> {
  await check(engine, target)
  const entry = { actor: engine.actor, at: engine.clock.now().toISOString(), target, reason }
  await audit(engine, 'pause', target ?? EVERY_SCOPE, reason ?? 'Paused unattended writes.', (draft) => {
    draft.pauses = [...draft.pauses.filter((other) => other.target !== target), entry]
  })
}

export interface Resumed {
  lifted: Pause[]
  remaining: Pause[]
}

/**
 * Lifts the pause on one target. With none given it lifts every pause or, with `keepTargets`, only the one on the whole
 * service. Then it queues the work that was held back.
 */
export async function resume(engine: Engine, target?: string, { keepTargets = false } = {}): Promise<Resumed> {
  if (target !== undefined && keepTargets)
    throw new UserError('name a target to lift its pause, or keep the pauses of targets, but not both')
  const [{ pauses }, config] = await Promise.all([servicePage(engine), engine.declared.config()])
  // A pause may have outlived its target.
  if (target !== undefined && !pauses.some((pause) => pause.target === target)) targetNamed(config, target)

  const isLifted = (pause: Pause): boolean => pause.target === target || (target === undefined && !keepTargets)
  const resumed: Resumed = { lifted: [], remaining: [] }
  const message = `Resumed unattended writes${keepTargets ? ', except to targets with a pause of their own' : ''}.`
  await audit(engine, 'resume', target ?? EVERY_SCOPE, message, (draft) => {
    if (target && draft.pauses.some((other) => other.target === undefined)) {
      throw new UserError(
        'everything is paused, so one target cannot be resumed alone: run `driftwarden resume --keep-targets` first',
      )
    }
    resumed.lifted = draft.pauses.filter(isLifted)
    resumed.remaining = draft.pauses.filter((pause) => !isLifted(pause))
    draft.pauses = resumed.remaining
    const journal = new Journal(engine, SERVICE_PAGE, draft)
    for (const { target: other, actor } of target === undefined ? resumed.lifted : []) {
      if (other) journal.audit('resume', other, `Lifted the pause that ${actor} had put on it, along with every other.`)
    }
  })
  await queueHeldWork(engine, [...config.targets.keys()], resumed.lifted)
  return resumed
}

/** Scans went on, so the ledger already says what there is to heal, deliver and rotate. */
async function queueHeldWork(engine: Engine, targets: readonly string[], lifted: readonly Pause[]): Promise<void> {
  if (lifted.length === 0) return
  const freed = targets.filter((name) => lifted.some(({ target = name }) => target === name))
  await enqueue(engine, 'rotate', [EVERY_SCOPE])
  await enqueue(engine, 'reconcile', freed)
}

/** Mutes the alerts and the exit code of an address, and all beneath it. A time in the past lifts a silence. */
export async function silence(engine: Engine, address: string, until: Date, reason: string): Promise<void> {
  const service = await servicePage(engine)
  const { resources, secrets, config } = await engine.declared.load()
  const known = [
    ...config.targets.keys(),
    ...config.bundles.keys(),
    ...resources.keys(),
    ...secrets.keys(),
    ...[...(await status(engine)).findings, ...service.silences].map((entry) => entry.address),
  ]
  if (!known.some((candidate) => covers(address, candidate)))
    throw new UserError(`nothing has the address ${address}: ${suggest(address, known)}`)

  const now = engine.clock.now()
  const entry = { actor: engine.actor, at: now.toISOString(), address, until: until.toISOString(), reason }
  await audit(engine, 'silence', address, `Silenced until ${entry.until}: ${reason}`, (draft) => {
    draft.silences = [...draft.silences.filter((other) => other.address !== address), entry].filter(
      (kept) => new Date(kept.until) > now,
    )
  })
  await enqueue(engine, 'notify', [EVERY_SCOPE])
}

async function check(engine: Engine, target: string | undefined): Promise<void> {
  await assertNotMigrated(engine)
  if (target !== undefined) targetNamed(await engine.declared.config(), target)
}
