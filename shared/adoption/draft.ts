import { type Address, addressOf } from '../core/address.ts'
import type { Catalog } from '../core/catalog.ts'
import { type Fields, isEmpty } from '../core/data.ts'
import { fieldsWith, formatPath, valueAt, withValue } from '../core/field-path.ts'
import type { Kind } from '../core/kind.ts'
import { isCredential } from '../core/mask.ts'
import type { Step } from '../core/trait.ts'
import { schemasOf } from '../declared/check/schemas.ts'
import { Site } from '../declared/check/site.ts'
import { fieldsHolding, withhold } from '../declared/credentials.ts'
import type { Candidate } from './candidate.ts'
import { type Links, withRefs } from './links.ts'
import { slugOf } from './names.ts'
import { type Spelling, shorten } from './shorten.ts'

export interface Drafting {
  catalog: Catalog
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
  secrets: { name: string; path: string }[]
  /** Paths that held a credential. */
  withheld: string[]
}

export function spellingOf(catalog: Catalog, kind: Kind, name: string): Spelling {
  return { kind, name, site: schemasOf(catalog).declarations.get(kind.name)?.site.child('spec') ?? new Site([]) }
}

/** The declaration of a candidate. It may yet be one that the schema refuses. */
export function draft(candidate: Candidate, name: string, drafting: Drafting): Draft {
  const { kind, target, id } = candidate
  const spelling = spellingOf(drafting.catalog, kind, name)
  const credentials = fieldsHolding(kind.traits, candidate.spec, isCredential)
  const named = withSecrets(spelling, candidate.spec, drafting.secretName)
  const safe = credentials.reduceRight((spec, steps) => withhold(kind, spec, steps), named.spec)
  const linked = withRefs(kind, safe, drafting.links)
  const spec = shorten(spelling, linked)

  const withheld = credentials.map(formatPath)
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

/** Names a secret for each write-only field that this shape of spec has, and that names none yet. */
export function withSecrets(
  { kind: { traits }, name, site }: Spelling,
  given: Fields,
  secretName: Drafting['secretName'],
): { spec: Fields; secrets: Draft['secrets'] } {
  const siteAt = (steps: readonly Step[]): Site =>
    steps.reduce(
      (parent, step, depth) =>
        parent.variant(valueAt(traits, given, steps.slice(0, depth))).child(typeof step === 'string' ? step : 0),
      site,
    )
  let spec = given
  const secrets: Draft['secrets'] = []
  for (const { path, steps, value } of fieldsWith(traits, given, (trait) => trait.secret)) {
    if (value !== undefined || !siteAt(steps).writeOnly) continue
    const secret = secretName(`${slugOf(name, 'imported')}-${slugOf(String(steps.at(-1)), 'value')}`)
    secrets.push({ name: secret, path })
    spec = withValue(traits, spec, steps, { secret })
  }
  return { spec, secrets }
}
