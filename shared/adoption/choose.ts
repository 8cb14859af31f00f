import { groupBy, isFields } from '../core/data.ts'
import type { Kind, Live } from '../core/kind.ts'
import { maskTokens } from '../core/mask.ts'
import { clip } from '../core/text.ts'
import { ownsSecret } from '../declared/check/owned-secret.ts'
import type { Candidate } from './candidate.ts'

interface Found {
  kind: Kind
  live: Live
}

const TOOL = /(?:^|[^a-z])(terraform|opentofu|tofu|pulumi|crossplane|helm|argocd|flux|ansible)(?:$|[^a-z])/i
const OWNER_KEY = /^(?:.*\/)?(?:managed|provisioned)[-_ ]?by$/i

export function labelOf({ kind, live }: Found): string {
  return maskTokens(`${kind.name} "${clip(maskTokens(live.name), 100)}" (${live.id})`)
}

/** What to declare of the things that nobody has. `others` are the rest of what is live, which may share a name. */
export function choose(target: string, unmanaged: readonly Found[], others: readonly Found[]): Candidate[] {
  const identityOf = ({ kind, live }: Found): string => `${kind.name} ${kind.identity(live.spec)}`
  const namesakes = groupBy([...unmanaged, ...others], identityOf)
  const order = ({ kind, live }: Found): string => `${kind.name} ${live.name}\0${live.createdAt} ${live.id}`
  const toldOf = new Set<unknown>()

  return preferringParts(unmanaged)
    .map((found) => ({ found, key: order(found) }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ found }) => {
      const { kind, live } = found
      const { id, name, spec, version } = live
      const owner = ownerOf(live)
      const firstOfSource = spec.source !== undefined && !toldOf.has(spec.source)
      toldOf.add(spec.source)
      return {
        ...{ kind, target, id, name, spec, version },
        label: labelOf(found),
        // What rotation replaces is never matched by name.
        byId: ownsSecret(kind) || (namesakes.get(identityOf(found))?.length ?? 0) > 1,
        observe: owner !== undefined,
        notes: owner
          ? [`It seems to belong to ${owner}, so it is only observed. To take it over, remove its \`mode: observe\`.`]
          : notesOn(found, firstOfSource),
      }
    })
}

/** Declaring the parts of a Pistra source, and not the whole, leaves room for its other writers. */
function preferringParts(unmanaged: readonly Found[]): Found[] {
  const claims = unmanaged.map(({ kind, live }) => kind.claims?.(live.spec) ?? [])
  const shared = new Set(claims.flat().flatMap(({ name, shared }) => (shared ? [name] : [])))
  return unmanaged.filter((_found, index) => !claims[index]?.some((claim) => !claim.shared && shared.has(claim.name)))
}

function ownerOf({ spec, name }: Live): string | undefined {
  const labels = Object.entries(isFields(spec.metadata) ? spec.metadata : {}).filter(([key]) => OWNER_KEY.test(key))
  const source = spec.document === undefined ? spec.source : name
  return [source, ...labels.map(([, value]) => value)].map((text) => TOOL.exec(String(text))?.[1]).find(Boolean)
}

function notesOn({ kind, live }: Found, firstOfSource: boolean): string[] {
  const observe = 'give it `mode: observe`'
  const notes = [
    live.marker !== undefined && `A Driftwarden project has written it before. If that one still does, ${observe}.`,
    firstOfSource && `Source ${live.spec.source} had another writer. If that one still writes any of it, ${observe}.`,
    ownsSecret(kind) && 'Its value cannot be read, so its secret has none until it is first rotated.',
    Object.values(kind.traits).some(({ folder }) => folder) &&
      'Its files cannot be read. To manage them too, add `content: { dir: PATH }`.',
  ]
  return notes.filter((note) => note !== false)
}
