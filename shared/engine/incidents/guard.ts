import type { Target } from '../../core/desired-state.ts'
import { SECOND } from '../../core/duration.ts'
import { once } from '../../core/once.ts'
import type { Session } from '../../core/session.ts'
import type { Lease } from '../../ledger/lease.ts'
import type { Page } from '../../ledger/page.ts'
import type { Quarantine } from '../../ledger/quarantine.ts'
import { connect } from '../connect.ts'
import { type Engine, servicePage } from '../engine.ts'
import { withTarget } from '../read-target.ts'
import { contain } from './contain.ts'
import { enforce } from './enforce.ts'
import { subjectOfQuarantine } from './quarantine-record.ts'
import { finishRelease } from './release.ts'
import { readKnown } from './subject.ts'

// What the service does about sessions by itself. A pause stops `contain`, and never a quarantine: a person gave that.

/** Most sessions stop within this. The target's other work waits meanwhile. */
const PATIENCE = 3 * SECOND

export function quarantinesOn({ quarantines = [] }: Page, target: string): Quarantine[] {
  return quarantines.filter((quarantine) => quarantine.target === target)
}

/** Enforces each quarantine of a target, and finishes each release. With `only`, it looks at that session alone. */
export async function tendQuarantines(engine: Engine, target: Target, lease: Lease, only?: Session): Promise<void> {
  const quarantines = quarantinesOn(await servicePage(engine), target.name)
  if (quarantines.length === 0) return
  const known = await readKnown(engine, await engine.declared.load(), target)
  const connection = once(() => connect(engine, target, lease))
  for (const quarantine of quarantines.filter(({ release }) => !release)) {
    const subject = subjectOfQuarantine(engine, known, quarantine)
    await enforce(engine, connection, subject, quarantine, { patienceMs: PATIENCE, only: quarantine.checked && only })
  }
  for (const quarantine of quarantines.filter(({ release }) => release))
    await finishRelease(engine, connection, subjectOfQuarantine(engine, known, quarantine), quarantine)
}

/** For a job that is about sessions alone: one that a webhook named or, with none given, a new quarantine's. */
export function guardSessions(engine: Engine, target: Target, id: string | undefined): Promise<void> {
  return withTarget(engine, target, async (lease) => {
    if (id === undefined) return tendQuarantines(engine, target, lease)
    const connection = once(() => connect(engine, target, lease))
    for (const { sessions } of target.platform.kinds) {
      const session = await sessions?.get(await connection(), id)
      if (!session) continue
      await tendQuarantines(engine, target, lease, session)
      await contain(engine, connection, await readKnown(engine, await engine.declared.load(), target), session)
    }
  })
}
