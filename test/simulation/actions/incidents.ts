import {
  quarantineNow,
  releaseNow,
  requestQuarantine,
  requestRelease,
} from '../../../shared/usecases/commands/quarantine.ts'
import type { Simulation } from '../simulation.ts'
import type { Action } from './action.ts'

const PATIENCE = 2000

/** By id, so that it is found whatever has become of its declaration. */
const quarantined = ({ state }: Simulation): string[] =>
  (state.page('ledger/service.json')?.quarantines ?? []).map(({ id }) => `prod/claude.agent/${id}`)

/** Once the faults have stopped, a scan must leave nothing running under a quarantine. Then a person releases it. */
export async function endQuarantines(simulation: Simulation) {
  if (quarantined(simulation).length === 0) return
  // Past any lease that a dead worker holds.
  await simulation.scheduler.pass(600_000)
  simulation.schedule()
  await simulation.drain()
  simulation.oracle.quarantines.checkStopped()
  for (const address of quarantined(simulation))
    await simulation.insist({ verb: 'release' }, (engine) => releaseNow(engine, address))
}

/** Sessions, and what on-call does about them, at the command line or through the API. */
export const INCIDENTS = {
  startSessions: ({ platforms }, choice) => platforms.startSessions(choice % 2 === 1),
  async quarantine(simulation, choice) {
    const { platforms, project, oracle } = simulation
    if (platforms.named('helper').length === 0) return false
    await platforms.startSessions(choice % 3 === 0)
    oracle.quarantines.asked()
    const address = project.addressOf('helper')
    simulation.command({ verb: 'quarantine' }, (engine) =>
      choice % 2 === 0 ? quarantineNow(engine, address, 'Odd.', PATIENCE) : requestQuarantine(engine, address, 'Odd.'),
    )
  },
  release(simulation, choice) {
    const [address] = quarantined(simulation)
    if (!address) return false
    simulation.command({ verb: 'release' }, (engine) =>
      (choice % 2 === 0 ? releaseNow : requestRelease)(engine, address),
    )
  },
} satisfies Record<string, Action>
