import { own } from '../../core/data.ts'
import type { ResourceType, ResourceTypes } from './attributes.ts'
import { anthropics } from './providers/anthropics.ts'
import { halos } from './providers/halos.ts'
import { ippontech } from './providers/ippontech.ts'
import { modusAgendi } from './providers/modus-agendi.ts'
import { pistra } from './providers/pistra.ts'
import type { Instance } from './state.ts'

/** Many providers are named `anthropic`, and give one type different shapes. Only `NAMESPACE/NAME` tells them apart. */
const BY_SOURCE: Readonly<Record<string, ResourceTypes>> = {
  'anthropics/anthropic': anthropics,
  'ippontech/anthropic': ippontech,
}

/** No other provider has these types, so a fork or a private copy under any namespace is read too. */
const OF_ANY_SOURCE: ResourceTypes = { ...modusAgendi, ...halos, ...pistra }

/** How to translate a resource, or why it is not translated. */
export function resourceTypeOf({ type, provider }: Instance): ResourceType | { reason: string } {
  const source = sourceOf(provider ?? '')
  const found = own(own(BY_SOURCE, source ?? '') ?? {}, type) ?? own(OF_ANY_SOURCE, type)
  if (found) return found
  const sources = Object.entries(BY_SOURCE).flatMap(([known, types]) => (own(types, type) ? known : []))
  if (sources.length === 0) return { reason: 'Driftwarden does not watch this type of resource' }
  const whose = source ? `its provider is ${source}` : 'the state does not name its provider'
  return { reason: `${whose}, and Driftwarden reads this type only from ${sources.join(' and ')}` }
}

/** `NAMESPACE/NAME`, whatever the host, the module before it or the alias after it. */
function sourceOf(provider: string): string | undefined {
  const address = /(?:^|\.)provider\["([^"]+)"\]/.exec(provider)?.[1] ?? provider
  return /(?:^|\/)([\w-]+\/[\w-]+)$/.exec(address)?.[1]?.toLowerCase()
}
