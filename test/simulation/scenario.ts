import fc from 'fast-check'
import { RESOURCES } from './project.ts'

export const SOURCES = ['supplied', 'random', 'http', 'oauth2', 'halos'] as const
export const FAULTS = ['crash', 'lose', 'late', 'throttle', 'fail', 'stale', 'freeze', 'message', 'concurrent'] as const
export type FaultKind = (typeof FAULTS)[number]

/** Each is a few resources that belong together. `project.ts` says what they are. */
const RESOURCE_SETS = [
  ['helper', 'notes', 'watched'],
  ['team', 'bearer', 'variable'],
  ['team', 'variable', 'sealed'],
  ['team', 'grant'],
  ['helper', 'box', 'nightly'],
  ['sealed', 'route'],
  ['helper', 'notes', 'box', 'team', 'bearer'],
]

export interface Setup {
  resources: string[]
  /** Where the values of the secret `token` come from. */
  source: (typeof SOURCES)[number]
  /** `mixed` makes every other resource manual. */
  mode: 'auto' | 'manual' | 'mixed'
  prune: boolean | 'delete'
  recreate: boolean
  verify: boolean
}

export interface Step {
  action: keyof typeof WEIGHTS
  /** Picks the resource that it acts on, or the variant. */
  choice: number
  /** What may go wrong while it runs. */
  faults: FaultKind[]
  /** When the next step cuts in: once all work is done, just after a write has gone wrong, or after so many calls. */
  until: 'idle' | 'fault' | number
  /** Seeds the interleaving and the places of the faults. */
  seed: number
  /** One fault, at the first call whose label has this text. It stays there however the engine's calls change. */
  aim?: { fault: FaultKind; at: string }
}

export interface Scenario {
  setup: Setup
  steps: Step[]
}

/** How often each action comes up: in a scenario about resources, and in one about secrets. */
const WEIGHTS = {
  schedule: [4, 2],
  wait: [6, 6],
  apply: [5, 2],
  edit: [3, 1],
  move: [4, 1],
  undeclare: [4, 1],
  redeclare: [2, 1],
  bump: [0, 2],
  pushBroken: [1, 0],
  pushEmpty: [1, 0],
  tamper: [3, 1],
  archive: [3, 1],
  delete: [2, 0],
  overwrite: [1, 2],
  redirect: [2, 4],
  set: [1, 2],
  store: [0, 2],
  rotate: [2, 5],
  rollback: [0, 3],
  revoke: [0, 2],
  request: [1, 2],
  pause: [1, 1],
  resume: [1, 0],
}

export const ACTION_NAMES = Object.keys(WEIGHTS)

/** The actions that need one of certain resources to act on. */
export const APPLIES_TO = {
  move: ['bearer'],
  archive: ['helper', 'box', 'notes', 'team', 'bearer', 'variable', 'grant', 'nightly'],
  delete: ['notes', 'team', 'bearer', 'variable', 'grant'],
  overwrite: ['bearer', 'variable'],
  redirect: ['variable', 'nightly'],
}
const ON_SECRETS = ['bump', 'set', 'store', 'rotate', 'rollback', 'revoke', 'request']

const setup = fc.record<Setup>({
  resources: fc.constantFrom(...RESOURCE_SETS),
  source: fc.constantFrom(...SOURCES),
  mode: fc.constantFrom('auto', 'auto', 'manual', 'mixed'),
  prune: fc.constantFrom(false, true, 'delete'),
  recreate: fc.boolean(),
  verify: fc.boolean(),
})

const step = fc.record({
  action: fc.nat(999),
  choice: fc.nat(59),
  faults: fc.uniqueArray(fc.constantFrom(...FAULTS), { maxLength: 4 }),
  until: fc.oneof({ arbitrary: fc.constantFrom('idle', 'fault'), weight: 3 }, { arbitrary: fc.nat(80), weight: 1 }),
  seed: fc.noShrink(fc.nat(9999)),
})

function actionsFor({ resources }: Setup, aboutSecrets: boolean) {
  const hasSecret = resources.some((name) => RESOURCES[name].secret)
  const isPossible = (action: string) =>
    APPLIES_TO[action]?.some((name) => resources.includes(name)) ?? (hasSecret || !ON_SECRETS.includes(action))
  return Object.entries(WEIGHTS)
    .filter(([action]) => isPossible(action))
    .flatMap(([action, weights]) => Array(weights[Number(aboutSecrets && hasSecret)]).fill(action))
}

export const scenarios: fc.Arbitrary<Scenario> = fc
  .tuple(setup, fc.boolean(), step, fc.array(step, { maxLength: 12, size: 'max' }))
  .map(([setup, aboutSecrets, first, rest]) => {
    const among = (actions) => (step) => ({ ...step, action: actions[step.action % actions.length] })
    const opening = among(['apply', 'apply', 'apply', 'schedule'])(first)
    return { setup, steps: [opening, ...rest.map(among(actionsFor(setup, aboutSecrets)))] }
  })

/** Makes the first run of a property the scenario of that seed. */
export const only = (seed: number) => ({ seed, numRuns: 1, unbiased: true })

export const scenarioOf = (seed: number) => fc.sample(scenarios, only(seed))[0]
