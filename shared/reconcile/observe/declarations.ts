import type { Address } from '../../core/address.ts'
import { digest, groupBy } from '../../core/data.ts'
import type { DesiredState, Resource, Target } from '../../core/desired-state.ts'
import type { Kind } from '../../core/kind.ts'
import { memoised } from '../../core/memo.ts'
import { once } from '../../core/once.ts'
import { inDependencyOrder } from '../../core/order.ts'

/** One target's declarations. Each way into them is worked out once, so that work on a few never goes through them all. */
export class Declarations {
  readonly all: readonly Resource[]
  readonly #desired: DesiredState

  constructor(desired: DesiredState, all: readonly Resource[]) {
    this.#desired = desired
    this.all = all
  }

  readonly ordered = once(() =>
    inDependencyOrder(this.all, ({ dependsOn }) => dependsOn.map((address) => this.#desired.resources.get(address))),
  )
  /** Changes with any spec. */
  readonly hash = once(() => digest(this.all.map(({ hash }) => hash).join()))
  readonly external = once(() => this.all.filter(({ external }) => external))
  readonly moved = once(() => this.ordered().filter(({ movedFrom }) => movedFrom))
  readonly withSecrets = once(() => this.all.filter(({ secrets }) => secrets.length > 0))
  readonly withContain = once(() => this.all.filter(({ policy }) => policy.contain))

  readonly #places = once(() => new Map(this.ordered().map(({ address }, place) => [address, place])))
  readonly #byKind = once(() => groupBy(this.all, ({ kind }) => kind))
  readonly #byId = once(() => indexOf(this.ordered(), ({ id }) => (id ? [id] : [])))
  readonly #bySecret = once(() => indexOf(this.withSecrets(), ({ secrets }) => secrets.map(({ address }) => address)))
  readonly #byPinned = once(() =>
    indexOf(this.all, ({ refs }) => refs.flatMap(({ address, trait }) => (address && trait.pins ? address : []))),
  )

  /** Those of the addresses that are declared here, in dependency order. */
  at(addresses: Iterable<Address>): Resource[] {
    const places = [...new Set(addresses)].flatMap((address) => this.#places().get(address) ?? [])
    return places.sort((a, b) => a - b).flatMap((place) => this.ordered()[place] ?? [])
  }

  ofKind(kind: Kind): readonly Resource[] {
    return this.#byKind().get(kind) ?? []
  }

  withId(id: string): readonly Resource[] {
    return this.#byId().get(id) ?? []
  }

  holding(secret: Address): readonly Resource[] {
    return this.#bySecret().get(secret) ?? []
  }

  pinning(address: Address): readonly Resource[] {
    return this.#byPinned().get(address) ?? []
  }
}

const byTarget = memoised((desired: DesiredState) => {
  const groups = groupBy(desired.resources.values(), ({ target }) => target)
  return new Map([...groups].map(([target, resources]) => [target, new Declarations(desired, resources)]))
})

export function declaredOn({ desired, target }: { desired: DesiredState; target: Pick<Target, 'name'> }): Declarations {
  return byTarget(desired).get(target.name) ?? new Declarations(desired, [])
}

function indexOf(resources: readonly Resource[], termsOf: (resource: Resource) => string[]): Map<string, Resource[]> {
  const index = new Map<string, Resource[]>()
  for (const resource of resources)
    for (const term of new Set(termsOf(resource))) if (!index.get(term)?.push(resource)) index.set(term, [resource])
  return index
}
