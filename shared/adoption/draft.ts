import { type Address, addressOf } from '../core/address.ts'
import { type Fields, isEmpty } from '../core/data.ts'
import { formatPath } from '../core/field-path.ts'
import { isCredential } from '../core/mask.ts'
import { fieldsHolding, type NamedSecret, withhold, withSecrets } from '../declared/credentials.ts'
import type { Candidate } from './candidate.ts'
import { type Links, withRefs } from './links.ts'
import { shorten } from './shorten.ts'

export interface Drafting {
  links: Links
  /** A name like this one that no secret has. */
  secretName(wanted: string): string
  /** Whether the bundle has other targets of this one's platform. */
  mustName(target: string): boolean
}

export interface Draft {
  candidate: Candidate
  address: Address
  document: Fields
  secrets: NamedSecret[]
  /** Paths that held a credential. */
  withheld: string[]
}

/** The declaration of a candidate. It may yet be one that the schema refuses. */
export function draft(candidate: Candidate, name: string, drafting: Drafting): Draft {
  const { kind, target, id } = candidate
  const credentials = fieldsHolding(kind.traits, candidate.spec, isCredential)
  const named = withSecrets(kind, name, candidate.spec, drafting.secretName)
  const safe = credentials.reduceRight((spec, segments) => withhold(kind, spec, segments), named.spec)
  const linked = withRefs(kind, safe, drafting.links)
  const spec = shorten(kind, name, linked)

  const withheld = [...(candidate.withheld ?? []), ...credentials.map(formatPath)]
  const ignore = [...new Set([...(candidate.ignore ?? []), ...withheld])]
  const policy = { ...(candidate.observe && { mode: 'observe' }), ...(ignore.length > 0 && { ignore }) }
  // What was withheld may be the very thing that it would be matched by.
  const byId = candidate.byId || (withheld.length > 0 && kind.identity(safe) !== kind.identity(candidate.spec))
  const document = {
    kind: kind.name,
    name,
    ...(drafting.mustName(target) && { target }),
    ...(byId && { id }),
    ...(!isEmpty(policy) && { policy }),
    ...(!isEmpty(spec) && { spec }),
  }
  return { candidate, address: addressOf(target, kind.name, name), document, secrets: named.secrets, withheld }
}
