import type { Address } from '../../core/address.ts'
import type { Resource } from '../../core/desired-state.ts'
import { assertBundleExists, type Engine } from '../../engine/engine.ts'
import type { Binding } from '../../ledger/binding.ts'
import { targetPage } from '../../ledger/page.ts'

export interface ResourceOutput {
  address: Address
  bundle: string
  kind: string
  mode: string
  /** Absent until it exists, and once it has ended. */
  id?: string
  /** The version that refs to it pin. */
  version?: string | number
  dependsOn: readonly Address[]
  secrets: Address[]
}

export interface Outputs {
  resources: ResourceOutput[]
  secrets: { address: Address; location: string }[]
}

/** Live ids and secret locations, as the ledger has them. */
export async function outputs(engine: Engine, { bundle }: { bundle?: string } = {}): Promise<Outputs> {
  const { resources, secrets, config } = await engine.declared.load()
  assertBundleExists(config, bundle)
  const pages = await Promise.all([...config.targets.keys()].map((target) => engine.ledger.read(targetPage(target))))
  const bindings = new Map(pages.flatMap((page) => [...page.bindings]))
  const selected = <T extends { bundle: string }>(things: Iterable<T>): T[] =>
    [...things].filter((thing) => thing.bundle === (bundle ?? thing.bundle))
  return {
    resources: selected(resources.values()).map((resource) => outputOf(resource, bindings.get(resource.address))),
    secrets: selected(secrets.values()).map(({ address, location }) => ({
      address,
      location: engine.secrets.describe(location),
    })),
  }
}

export function outputOf(resource: Resource, binding: Binding | undefined): ResourceOutput {
  const { address, bundle, kind, policy, dependsOn } = resource
  const { id, version } = binding && !binding.gone ? binding : {}
  const secrets = [...new Set(resource.secrets.map((field) => field.address))]
  return { address, bundle, kind: kind.name, mode: policy.mode, id, version, dependsOn, secrets }
}
