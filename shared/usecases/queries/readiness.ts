import { assertNotMigrated, type Engine } from '../../engine/engine.ts'

/** Throws unless there is a config in force and a ledger to work on. A platform that is down is a finding instead. */
export async function assertReady(engine: Engine): Promise<void> {
  await Promise.all([engine.declared.config(), assertNotMigrated(engine)])
}
