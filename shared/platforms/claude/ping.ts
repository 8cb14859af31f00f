import { RemoteError } from '../../core/errors.ts'
import { type Probe, tryLists } from '../probes.ts'
import type { Client } from './client.ts'
import { page, unlessNotFound } from './reply.ts'

const ONE = { limit: 1 }
/** Well formed, and nobody's. */
const NO_VAULT = `vlt_${'0'.repeat(24)}`

/** Files are not tried: a scan lists them only for a declaration that names one, and `doctor` goes on to scan. */
export function ping({ api }: Client, kinds: readonly string[]): Promise<void> {
  let vault: string | undefined

  async function vaults(): Promise<void> {
    vault = (await page(api.vaults.list(ONE))).data[0]?.id
  }

  /** With no vault at hand, the API's own word that an id is unknown or malformed shows that the key may ask. */
  async function credentials(): Promise<void> {
    if (vault) return void (await page(api.vaults.credentials.list(vault, ONE)))
    await unlessNotFound(page(api.vaults.credentials.list(NO_VAULT, ONE))).catch((error: unknown) => {
      if (!(error instanceof RemoteError && error.status === 400)) throw error
    })
  }

  const skills = (source: string): Probe =>
    probe('skill', `skills?source=${source}`, () => page(api.skills.list({ ...ONE, source })))

  const probes = [
    probe('agent', 'agents', () => page(api.agents.list(ONE))),
    probe('environment', 'environments', () => page(api.environments.list(ONE))),
    probe('vault', 'vaults', vaults),
    probe('credential', 'vaults/ID/credentials', credentials),
    probe('memory_store', 'memory_stores', () => page(api.memoryStores.list(ONE))),
    skills('custom'),
    // Prebuilt skills are read only to check the agents that name them.
    ...(kinds.includes('claude.agent') ? [skills('anthropic')] : []),
    probe('deployment', 'deployments', () => page(api.deployments.list(ONE))),
    probe('deployment', 'deployment_runs', () => page(api.deploymentRuns.list(ONE))),
  ]
  return tryLists(probes, kinds)
}

function probe(kind: string, route: string, run: Probe['run']): Probe {
  return { kinds: [`claude.${kind}`], route: `/v1/${route}`, run }
}
