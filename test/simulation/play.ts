import type { Bucket } from '../../shared/core/runtime.ts'
import { ACTIONS } from './actions/actions.ts'
import { converge } from './convergence.ts'
import { Random } from './random.ts'
import type { Scenario } from './scenario.ts'
import { Simulation } from './simulation.ts'

export interface Options {
  /** Stands between the engine and its bucket. */
  sabotage?(bucket: Bucket): Bucket
  /** Puts the engine's log in the trace. It holds random ids, so such a trace differs from run to run. */
  verbose?: boolean
}

/** Runs one scenario to its end, or to the first broken promise. */
export async function play({ setup, steps }: Scenario, { sabotage, verbose }: Options = {}) {
  const simulation = new Simulation(setup, sabotage)
  const { scheduler, oracle } = simulation
  if (verbose) simulation.listener = (line) => simulation.trace.push(`    ${line}`)
  await simulation.begin()
  for (const [index, { action, choice, faults, until, seed, aim }] of steps.entries()) {
    if (oracle.violations.length > 0) break
    if (index === Math.min(setup.chunksFrom, steps.length - 1)) {
      simulation.count(index > 0 ? 'whole pages moved into chunks' : 'chunks from the start')
      Object.assign(simulation, { headEntries: 1 }).restart()
    }
    scheduler.random = new Random(seed)
    simulation.faults = faults
    simulation.aim = aim
    simulation.ticksLeft = 2
    simulation.note(undefined, `${action} ${choice} [${faults}]`)
    simulation.state.backups.push(simulation.state.backUp())
    if ((await ACTIONS[action](simulation, choice)) !== false) simulation.count(`step: ${action}`)
    await simulation.run(until)
    await oracle.standings.look()
  }
  if (oracle.violations.length === 0) await converge(simulation)
  await oracle.standings.look()
  for (const worker of scheduler.workers) worker.kill()
  await scheduler.quiet()
  return { violation: oracle.violations[0], trace: simulation.trace, tally: simulation.tally, simulation }
}
