import { digest } from '../../shared/core/data.ts'
import { fieldsWith } from '../../shared/core/field-path.ts'
import { DEFAULT_POLICY } from '../../shared/core/policy.ts'
import { Table } from '../../shared/core/table.ts'
import { NO_VALUES } from '../../shared/core/value-digest.ts'
import type { TargetState } from '../../shared/reconcile/observe/target-state.ts'

// States written as plain data, for tests that need no server, clock or bucket.

export const NOW = new Date('2027-01-04T09:00:00Z')
export const ago = (minutes: number) => new Date(NOW.getTime() - minutes * 60_000).toISOString()

const thing = {
  name: 'toy.thing',
  recognisedBy: 'marker',
  removals: ['archive', 'delete'],
  traits: {
    region: { immutable: true },
    url: { destination: true },
    token: { secret: 'repeatable' },
    'parent.id': { ref: 'toy.thing', pins: 'version' },
  },
}
export const MINTED = { ...thing, issuer: () => undefined }

export const at = (name: string) => `prod/toy.thing/${name}`
export const SECRET = 'default/secret/token'

export interface Thing {
  /** Absent for an orphan. */
  spec?: object
  /** The live spec. Absent if there is none. */
  live?: object
  policy?: object
  /** Null for none. By default, what is live or has ended is bound. */
  binding?: object | null
  match?: object
  intent?: object
  attempts?: object
  kind?: object
}

export interface Setting {
  /** The generation of the secret `token`. Zero means that it has no value. */
  generation?: number
  record?: object
  limits?: object
  broken?: boolean
  /** So many other things are bound, which makes one orphan a small share. */
  others?: number
}

export function stateOf(things: Record<string, Thing>, setting: Setting = {}): TargetState {
  const { generation = 1, limits = {}, others = 10 } = setting
  const record = { lineage: 'l', generation, current: 'v', values: [{ id: 'v', state: 'active' }], ...setting.record }
  const state = {
    desired: {
      config: { rules: [], bundles: new Map([['default', { limits }]]), secrets: [] },
      resources: new Map(),
      secrets: new Map([[SECRET, { address: SECRET }]]),
      broken: new Map(setting.broken ? [['default', []]] : []),
      external: new Map(),
      configProblems: [],
    },
    target: { name: 'prod', kinds: [thing], platform: { kinds: [thing] }, policy: DEFAULT_POLICY, writtenPolicy: {} },
    ...{ full: true, startedAt: NOW, secrets: new Map(generation > 0 ? [[SECRET, record]] : []), open: new Table() },
    bindings: new Table(Array.from({ length: others }, (_, index) => [at(`other${index}`), { id: `other${index}` }])),
    ...{ intents: new Table(), attempts: new Table(), spent: new Set(), matches: new Map(), orphans: new Map() },
    reverted: new Map(),
    ...{
      unmanaged: [],
      disputes: new Map(),
      elsewhere: new Map(),
      exposures: new Map(),
      values: NO_VALUES,
      recovered: new Set(),
      cleared: new Set(),
      suspended: new Map(),
    },
  }
  for (const [name, { spec, kind = thing, policy, match = {}, intent, attempts, ...given }] of Object.entries(things)) {
    const address = at(name)
    const live = given.live && { id: name, name, spec: given.live, version: 1 }
    const isBound = given.binding !== null && (live || 'ended' in match)
    const binding = { id: name, bundle: 'default', mode: 'auto', version: 1, createdAt: ago(9999), ...given.binding }
    if (isBound) state.bindings.set(address, binding)
    if (intent) state.intents.set(address, intent)
    if (attempts) state.attempts.set(address, attempts)
    if (!spec) {
      state.orphans.set(address, { address, kind, live, binding })
      continue
    }
    const placeholders = (trait: string) =>
      fieldsWith(kind.traits, spec, (one) => one[trait]).filter(({ value }) => value)
    const refs = placeholders('ref').map((field) => ({ ...field, address: field.value.ref }))
    const resource = {
      ...{ address, name, kind, spec, refs, bundle: 'default', target: 'prod', hash: digest(spec) },
      policy: { ...DEFAULT_POLICY, mode: 'auto', ...policy },
      secrets: placeholders('secret').map((field) => ({ ...field, address: SECRET })),
      dependsOn: refs.map((field) => field.address),
    }
    state.desired.resources.set(address, resource)
    state.matches.set(address, { resource, live, notes: [], ...match })
  }
  return frozen(state)
}

/** Makes any change to plain data, a map or a set throw, however deep it lies. */
export function frozen<T>(value: T): T {
  const isCollection = value instanceof Map || value instanceof Set || value instanceof Table
  const isData = Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype)
  if (!(isCollection || isData) || Object.isFrozen(value)) return value
  const refuse = () => {
    throw new Error('a state was changed')
  }
  if (isCollection)
    for (const name of ['set', 'add', 'delete', 'clear']) Object.defineProperty(value, name, { value: refuse })
  Object.freeze(value)
  for (const inner of isCollection ? value.values() : Object.values(value)) frozen(inner)
  return value
}
