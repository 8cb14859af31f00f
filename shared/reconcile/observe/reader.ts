import { isOfKind } from '../../core/address.ts'
import type { Target } from '../../core/desired-state.ts'
import type { Kind, Live, Reader } from '../../core/kind.ts'
import { unmanagedPolicy } from '../../core/policy.ts'
import { BINDINGS_BY_ID } from '../../ledger/binding.ts'
import { declaredOn } from './declarations.ts'
import { withSharedValues } from './shared-values.ts'
import type { TargetState } from './target-state.ts'
import { isFreshlyWritten } from './timing.ts'

type Known = Pick<TargetState, 'target' | 'desired' | 'bindings' | 'full' | 'startedAt'>

export type Loads = Map<unknown, Map<string, Promise<unknown>>>

interface ReaderOptions {
  /** Also list what the target's policy has no interest in. */
  everything?: boolean
  part?: Reader<unknown>['part']
  /** What `once` has loaded, to share with another reader. */
  loads?: Loads
}

/** What a kind reads through. Its `once` lasts as long as this reader does, or as the `loads` that it is given. */
export function createReader(known: Known, client: unknown, options: ReaderOptions = {}): Reader<unknown> {
  const { target, bindings, full, startedAt: now } = known
  const { everything, part = (_kind, _query, read) => read() } = options
  const loads: Loads = options.loads ?? new Map()
  const reader: Reader<unknown> = {
    client,
    full,
    part: (kind, query, read) =>
      part(kind, query, async (earlier) => {
        const found = await read(earlier)
        return found === earlier ? found : { ...found, lives: found.lives.map((live) => sharedIfDeclared(known, live)) }
      }),
    bound: (kind) =>
      [...bindings]
        .filter(([address, binding]) => !binding.gone && isOfKind(address, kind))
        .map(([, binding]) => ({
          id: binding.id,
          createdAt: binding.createdAt,
          revision: isFreshlyWritten(binding, now) ? binding.revision : undefined,
        })),
    reads: (kind) => target.kinds.some(({ name }) => name === kind),
    async parents(name) {
      const kind = target.kinds.find((candidate) => candidate.name === name)
      if (!kind) return [...idsInUse(known, name)]
      const lives = await kind.list(reader)
      if (everything || !skipsUnusedParents(target, name)) return lives.map(({ id }) => id)
      const ids = idsInUse(known, name)
      // A declaration with no binding yet is matched by name.
      const unbound = declaredOn(known)
        .ofKind(kind)
        .filter(({ address }) => !bindings.has(address))
      const identities = new Set(unbound.map(({ spec }) => kind.identity(spec)))
      return lives.filter(({ id, spec }) => ids.has(id) || identities.has(kind.identity(spec))).map(({ id }) => id)
    },
    once<T>(load: (reader: Reader<unknown>, argument: string) => Promise<T>, argument = ''): Promise<T> {
      const results = loads.get(load) ?? new Map<string, Promise<unknown>>()
      const result = results.get(argument) ?? load(reader, argument)
      loads.set(load, results.set(argument, result))
      return result as Promise<T>
    },
  }
  return reader
}

function sharedIfDeclared({ bindings, desired }: Known, live: Live): Live {
  const [[address = ''] = []] = BINDINGS_BY_ID.find(bindings, live.id)
  const resource = desired.resources.get(address)
  return resource ? withSharedValues(live, resource) : live
}

/** Whether a full read would come across something. What it would not must open no finding, since it would close it. */
export function wouldBeListed(known: Known, { kind: { parent }, live }: { kind: Kind; live: Live }): boolean {
  if (!parent || !skipsUnusedParents(known.target, parent.kind)) return true
  return idsInUse(known, parent.kind).has(String(live.spec[parent.field]))
}

/** Only the map form of `unmanaged: ignore` reads less. The plain word reads everything, and reports none of it. */
export function skipsUnusedParents({ kinds, policy }: Target, kind: string): boolean {
  const isIgnored = typeof policy.unmanaged !== 'string' && unmanagedPolicy(policy, kind) === 'ignore'
  return isIgnored || !kinds.some(({ name }) => name === kind)
}

/** The ids of a kind that are bound, or that a declaration gives or names. */
function idsInUse(known: Known, kind: string): Set<string> {
  const bound = [...known.bindings].flatMap(([address, { id, gone }]) => (!gone && isOfKind(address, kind) ? id : []))
  const named = declaredOn(known).all.flatMap((resource) => [
    resource.kind.name === kind ? resource.id : undefined,
    ...resource.refs.map(({ trait, id }) => (trait.ref === kind ? id : undefined)),
  ])
  return new Set([...bound, ...named.filter((id) => id !== undefined)])
}
