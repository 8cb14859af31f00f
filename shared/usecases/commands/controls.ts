import { covers } from '../../core/address.ts'
import { UserError } from '../../core/errors.ts'
import { EVERY_SCOPE } from '../../core/runtime.ts'
import { suggest } from '../../declared/nearest.ts'
import { audit } from '../../engine/audit.ts'
import { assertNotMigrated, type Engine, enqueue, servicePage, targetNamed } from '../../engine/engine.ts'
import { status } from '../queries/status.ts'

/** Stops unattended writes to one target, or to all of them and to every secret. Scans and alerts go on. */
export async function pause(engine: Engine, target?: string, reason?: string): Promise<void> {
  await check(engine, target)
  const entry = { actor: engine.actor, at: engine.clock.now().toISOString(), target, reason }
  await audit(engine, 'pause', target ?? EVERY_SCOPE, reason ?? 'Paused unattended writes.', (draft) => {
    draft.pauses = [...draft.pauses.filter((other) => other.target !== target), entry]
  })
}

/** Lifts the pause on one target, or with none given every pause. */
export async function resume(engine: Engine, target?: string): Promise<void> {
  await check(engine, target)
  await audit(engine, 'resume', target ?? EVERY_SCOPE, 'Resumed unattended writes.', (draft) => {
    if (target && draft.pauses.some((other) => other.target === undefined)) {
      throw new UserError('everything is paused, so one target cannot be resumed alone: run `driftwarden resume`')
    }
    draft.pauses = draft.pauses.filter((other) => target !== undefined && other.target !== target)
  })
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
