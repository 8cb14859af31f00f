import { pino } from 'pino'
import { createSandbox, KEYS } from '../../sandbox/sandbox.ts'
import { createEngine, type EngineOptions } from '../../shared/wiring/engine.ts'
import { openLocal } from '../../shared/wiring/local/project.ts'
import { fakeClock } from '../support/fake-clock.ts'

export const FIXTURES = 'test/fixtures/formats'

/** A fixture's project on the local runtime, with stand-ins in this process. */
export async function openFixture(dir: string) {
  const clock = fakeClock()
  const sandbox = createSandbox({ now: clock.now })
  const { runtime, declared } = await openLocal(dir, 'write')
  const env = { HALO_SESSION: KEYS.halosSession }
  const log = pino({ enabled: false })
  const engine = (overrides: Partial<EngineOptions> = {}) =>
    createEngine({ runtime, declared, log, clock, env, fetch: sandbox.fetch, actor: 'fixture', ...overrides })
  return { sandbox, clock, runtime, engine }
}
