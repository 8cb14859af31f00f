import type { Step } from '../scenario.ts'
import { MINUTE } from '../scheduler.ts'
import { type Action, nth } from './action.ts'
import { COMMANDS } from './commands.ts'
import { EDITS } from './edits.ts'
import { INCIDENTS } from './incidents.ts'
import { RESTORES } from './restores.ts'
import { TAMPERING } from './tampering.ts'

const DAY = 24 * 60

/** To add one, give it its weights in `scenario.ts`. */
export const ACTIONS: Record<Step['action'], Action> = {
  ...EDITS,
  ...TAMPERING,
  ...COMMANDS,
  ...INCIDENTS,
  ...RESTORES,

  schedule: (simulation) => simulation.schedule(),
  async wait(simulation, choice) {
    await simulation.scheduler.pass(nth([2, 11, 16, 16, 45, DAY + 60], choice) * MINUTE)
    simulation.schedule()
  },
  /** One scheduled run has a wrong clock. It runs alone, since a fast clock takes every lease for ended. */
  async skew(simulation, choice) {
    await simulation.drain()
    simulation.skew = nth([400 * DAY, 400 * DAY, 120, -120, -3 * DAY], choice) * MINUTE
    simulation.oracle.wasSkewed = true
    simulation.restart()
    simulation.schedule()
    await simulation.drain()
    // A fast run leaves a token that it takes for expired to expire by itself.
    if (simulation.skew > DAY * MINUTE && simulation.project.source === 'halos')
      for (const token of simulation.platforms.liveTokens) simulation.oracle.untraceable.add(token)
    simulation.skew = 0
    simulation.restart()
  },
}
