import fc from 'fast-check'
import { RESOURCES } from './resources.ts'

export const SOURCES = ['supplied', 'random', 'http', 'oauth2', 'halos'] as const
export const FAULTS = ['crash', 'lose', 'late', 'throttle', 'fail', 'stale', 'freeze', 'message', 'concurrent'] as const
export type FaultKind = (typeof FAULTS)[number]

/** Each is a few resources that belong together. `resources.ts` says what they are. */
const RESOURCE_SETS = [
  ['helper', 'notes', 'watched'],
  ['team', 'bearer', 'variable'],
  ['team', 'variable', 'sealed'],
  ['team', 'grant'],
  ['helper', 'box', 'nightly'],
  ['sealed', 'route'],
  ['helper', 'notes', 'box', 'team', 'bearer'],
  ['guide', 'reader', 'notes', 'box', 'team'],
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
  /** Where the mode and `prune` are written. */
  policyIn: 'declarations' | 'config'
  bundles: 1 | 2
  /** A second target opens the same Claude workspace. */
  twin: boolean
  window: boolean
  /** From this step on, new processes move each section with more than one entry into chunks. */
  chunksFrom?: number
  /** While there are faults, a scan's first run is out of time after its first reply. */
  shortScans?: boolean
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

const THEMES = ['resources', 'secrets', 'operators', 'restores'] as const

/** How often each action comes up, in a scenario of each theme. */
const WEIGHTS = {
  schedule: [4, 2, 2, 1],
  wait: [6, 6, 7, 5],
  apply: [5, 2, 2, 2],
  edit: [3, 1, 1, 1],
  move: [4, 1, 0, 0],
  undeclare: [4, 1, 5, 2],
  redeclare: [2, 1, 1, 2],
  bump: [0, 2, 0, 1],
  pushBroken: [1, 0, 1, 0],
  pushEmpty: [1, 0, 0, 0],
  changePolicy: [0, 0, 4, 0],
  rename: [1, 0, 2, 1],
  renameSecret: [0, 1, 1, 1],
  abandonSecret: [0, 1, 3, 0],
  handOver: [2, 0, 7, 0],
  tamper: [3, 1, 3, 1],
  archive: [3, 1, 1, 1],
  delete: [2, 0, 0, 0],
  overwrite: [1, 2, 0, 0],
  redirect: [2, 4, 0, 0],
  stop: [2, 1, 12, 0],
  upload: [4, 0, 10, 0],
  paste: [0, 0, 4, 0],
  set: [1, 2, 0, 2],
  store: [0, 2, 0, 1],
  rotate: [2, 5, 1, 10],
  rollback: [0, 3, 0, 2],
  revoke: [0, 2, 0, 1],
  request: [1, 2, 1, 1],
  requestReconcile: [1, 0, 3, 1],
  pause: [1, 1, 3, 0],
  resume: [1, 0, 2, 0],
  silence: [0, 0, 2, 0],
  startSessions: [1, 4, 4, 1],
  quarantine: [5, 2, 10, 3],
  release: [4, 1, 8, 2],
  skew: [0, 1, 1, 1],
  restore: [0, 0, 0, 8],
  damage: [0, 0, 0, 2],
  recover: [0, 0, 0, 1],
  migrate: [1, 1, 1, 1],
}

export const ACTION_NAMES = Object.keys(WEIGHTS)

/** The actions that need one of certain resources to act on. */
export const APPLIES_TO = {
  move: ['bearer'],
  archive: ['helper', 'box', 'notes', 'team', 'bearer', 'variable', 'grant', 'nightly'],
  delete: ['notes', 'team', 'bearer', 'variable', 'grant'],
  overwrite: ['bearer', 'variable'],
  redirect: ['variable', 'nightly'],
  stop: ['nightly'],
  upload: ['guide'],
  handOver: ['notes'],
  startSessions: ['helper'],
  quarantine: ['helper'],
  release: ['helper'],
}
const ON_SECRETS = [
  'bump',
  'set',
  'store',
  'rotate',
  'rollback',
  'revoke',
  'request',
  'renameSecret',
  'abandonSecret',
  'paste',
]

const setup = fc
  .record<Setup>({
    resources: fc.constantFrom(...RESOURCE_SETS),
    source: fc.constantFrom(...SOURCES),
    mode: fc.constantFrom('auto', 'auto', 'manual', 'mixed'),
    prune: fc.constantFrom(false, true, 'delete'),
    recreate: fc.boolean(),
    verify: fc.boolean(),
    policyIn: fc.constantFrom('declarations', 'config'),
    bundles: fc.constantFrom(1, 2),
    twin: fc.boolean(),
    window: fc.constantFrom(false, false, false, true),
  })
  .map((setup) => ({ ...setup, twin: setup.twin && setup.resources.includes('notes') }))

const step = fc.record({
  action: fc.nat(999),
  choice: fc.nat(59),
  faults: fc.uniqueArray(fc.constantFrom(...FAULTS), { maxLength: 4 }),
  until: fc.oneof({ arbitrary: fc.constantFrom('idle', 'fault'), weight: 3 }, { arbitrary: fc.nat(80), weight: 1 }),
  seed: fc.nat(9999),
})

function actionsFor({ resources }: Setup, theme: (typeof THEMES)[number]) {
  const hasSecret = resources.some((name) => RESOURCES[name].secret)
  const isPossible = (action: string) =>
    APPLIES_TO[action]?.some((name) => resources.includes(name)) ?? (hasSecret || !ON_SECRETS.includes(action))
  const column = THEMES.indexOf(theme === 'secrets' && !hasSecret ? 'resources' : theme)
  return Object.entries(WEIGHTS)
    .filter(([action]) => isPossible(action))
    .flatMap(([action, weights]) => Array(weights[column]).fill(action))
}

export const scenarios: fc.Arbitrary<Scenario> = fc
  .tuple(setup, fc.constantFrom(...THEMES), step, fc.array(step, { maxLength: 10, size: 'max' }))
  .map(([setup, theme, first, rest]) => {
    const among = (actions) => (step) => ({ ...step, action: actions[step.action % actions.length] })
    const opening = among(['apply', 'apply', 'apply', 'schedule'])(first)
    return { setup, steps: [opening, ...rest.map(among(actionsFor(setup, theme)))] }
  })

export function scenarioOf(seed: number): Scenario {
  const [{ setup, steps }] = fc.sample(scenarios, { seed, numRuns: 1, unbiased: true })
  // Two seeds in five have chunks: one from the start, and one from some step on.
  const chunksFrom = [0, 1 + (seed % 3)][seed % 5]
  return { setup: { ...setup, chunksFrom, shortScans: seed % 4 === 0 }, steps }
}
