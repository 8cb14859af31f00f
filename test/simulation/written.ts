import type { Scenario, Setup, Step } from './scenario.ts'

export const PLAIN_SETUP = {
  source: 'http',
  mode: 'auto',
  prune: false,
  recreate: false,
  verify: false,
  policyIn: 'declarations',
  bundles: 1,
  twin: false,
  window: false,
} as const
const PLAIN_STEP = { choice: 0, faults: [], until: 'idle', seed: 0 } as const

/** A scenario in short: a step with nothing but an action is just its name. */
export function written(setup: Partial<Setup>, ...steps: (Step['action'] | Partial<Step>)[]): Scenario {
  return {
    setup: { ...PLAIN_SETUP, ...setup },
    steps: steps.map((step) => ({ ...PLAIN_STEP, ...(typeof step === 'string' ? { action: step } : step) })),
  }
}
