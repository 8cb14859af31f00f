import type { Catalog } from '../../core/catalog.ts'
import { own } from '../../core/data.ts'
import { type Part, parseIgnorePath } from '../../core/ignore-path.ts'
import type { Kind } from '../../core/kind.ts'
import type { PolicyLayer } from '../../core/policy.ts'
import type { SchemaNode } from '../../core/schema-node.ts'
import { nodeOf } from '../../core/schema-node.ts'
import type { Traits } from '../../core/trait.ts'
import type { Fault, Path } from '../entry.ts'
import { suggest } from '../nearest.ts'
import type { DeclarationDocument } from './schemas.ts'

const UNREADABLE = 'write a path such as tools[bash].enabled or metadata["example.com/owner"]'

/** Of a resource that another tool owns, it is compared as if it were a field. */
const VERSION = 'version'

/** A place in the schema of a kind. */
interface Place {
  node: SchemaNode
  /** As traits are keyed. */
  pattern: string
  traits: Traits
}

/** Why a path leads nowhere, and how many of its parts were left there. */
interface DeadEnd {
  left: number
  advice: string
}

/** Refuses a declaration's `ignore` path that does not even start at one of its fields. */
export function ignoreFaults({ kind: name, policy }: DeclarationDocument, catalog: Catalog): Fault[] {
  const kind = catalog.kinds.get(name)
  const fields = kind ? nodeOf(kind.schema).keys : []
  return (policy?.ignore ?? []).flatMap((path, index) => {
    const [first = ''] = parseIgnorePath(path)?.parts.map((part) => part.name) ?? path.split(/[.[]/)
    if (fields.includes(first)) return []
    const advice = first === 'spec' ? 'name a field below spec' : suggest(first, fields)
    return { path: ['policy', 'ignore', index], message: `a ${name} compares no field ${first}: ${advice}` }
  })
}

/** Warns of each `ignore` or `severity` path in the policy under `holder` that no field of these kinds can match. */
export function pathWarnings(policy: PolicyLayer | undefined, holder: Path, kinds: readonly Kind[]): Fault[] {
  const paths = [
    ...(policy?.ignore ?? []).map((path, index) => ({ path, place: ['ignore', index] })),
    ...Object.keys(policy?.severity ?? {}).map((path) => ({ path, place: ['severity', path] })),
  ]
  const roots = kinds.map((kind): Place => ({ node: nodeOf(kind.schema), pattern: '', traits: kind.traits }))
  const fields = [...new Set(roots.flatMap(({ node }) => node.keys))]
  const subject = kinds.length === 1 ? `a ${kinds[0]?.name}` : 'any kind that it applies to'
  return (kinds.length > 0 ? paths : []).flatMap(({ path, place }) => {
    const parts = parseIgnorePath(path)?.parts
    const end = parts ? furthest(roots.map((root) => deadEnd(root, parts))) : { left: 0, advice: UNREADABLE }
    if (!end || path === VERSION) return []
    const advice = end.left === parts?.length ? suggest(parts[0]?.name ?? '', fields) : end.advice
    return { path: [...holder, 'policy', ...place], message: `this matches no field of ${subject}: ${advice}` }
  })
}

/** Undefined if the parts can match something at or beneath a place. */
function deadEnd(place: Place, parts: readonly Part[]): DeadEnd | undefined {
  const { node, pattern, traits } = place
  const [part, ...rest] = parts
  if (!part || node.freeForm) return undefined
  const stop = (advice: string): DeadEnd => ({ left: parts.length, advice })
  const isWhole = node.writeOnly || node.folder || own(traits, pattern)?.unordered
  if (isWhole || !(node.isList || node.isMap || node.keys.length > 0)) {
    return stop(`${pattern} is compared as a whole, so end the path there`)
  }
  if (node.isList) return deadEndInList(place, part, rest)
  // All that follows may be one key with dots in it.
  if (node.isMap && parts.every(({ bare }) => bare)) return undefined
  if (node.isMap || node.keys.includes(part.name)) return deadEnd(fieldOf(place, part.name), rest)
  // A wildcard may run on into the names beneath.
  const [start = '', afterWildcard] = part.name.split('*')
  if (afterWildcard !== undefined && node.keys.some((key) => key.startsWith(start))) return undefined
  return stop(suggest(part.name, node.keys))
}

function deadEndInList({ node, pattern, traits }: Place, part: Part, rest: readonly Part[]): DeadEnd | undefined {
  const stop = (advice: string): DeadEnd => ({ left: rest.length + 1, advice })
  const item = itemOf({ node, pattern, traits })
  if (!part.bracketed && item.node.keys.includes(part.name)) {
    return stop(`${pattern} is a list, so write ${pattern}[*].${part.name}`)
  }
  if (own(traits, pattern)?.keyedBy) {
    const isPositionOrFilter = /^\d+$|^\?|^\w+\s*=/.test(part.name)
    if (isPositionOrFilter) return stop(`put an item's name or id in the brackets after ${pattern}, or * for all`)
  } else if (!/^[\d*]+$/.test(part.name)) {
    return stop(`put an item's position, from 0, in the brackets after ${pattern}, or * for all`)
  }
  const skippedTo = item.node.keys
    .map((key) => fieldOf(item, key))
    .filter((inner) => own(traits, inner.pattern)?.transparentIn)
  return furthest([...skippedTo.map(itemOf), item].map((one) => deadEnd(one, rest)))
}

function fieldOf({ node, pattern, traits }: Place, key: string): Place {
  return { node: node.child(key), pattern: pattern ? `${pattern}.${key}` : key, traits }
}

function itemOf({ node, pattern, traits }: Place): Place {
  return { node: node.child(0), pattern: `${pattern}[]`, traits }
}

/** Undefined if any way leads somewhere. */
function furthest(ends: readonly (DeadEnd | undefined)[]): DeadEnd | undefined {
  const found = ends.filter((end) => end !== undefined)
  return found.length < ends.length ? undefined : found.toSorted((a, b) => a.left - b.left)[0]
}
