import { type Document, isScalar, LineCounter, parseDocument, type Scalar, visit } from 'yaml'
import { isFields } from '../../core/data.ts'

const MAX_BYTES = 4 * 1024 * 1024
const MAX_ALIASES = 1000
const MAX_VALUES = 1_000_000
const MAX_DEPTH = 64

/** The message never quotes the text, which may hold a credential. */
export class BadYaml extends Error {}

export interface Yaml {
  /** Keeps comments and spelling, for editing. */
  tree: Document
  data: unknown
}

export function parseYaml(text: string): Yaml {
  if (Buffer.byteLength(text) > MAX_BYTES) throw new BadYaml('it is over 4 MiB')
  const lineCounter = new LineCounter()
  const tree = parseDocument(text, {
    schema: 'core',
    merge: true,
    stringKeys: true,
    // The parser's own check takes quadratic time.
    uniqueKeys: false,
    resolveKnownTags: false,
    prettyErrors: false,
    logLevel: 'error',
    lineCounter,
  })
  const faultAt = (fault: string, offset = 0): BadYaml =>
    new BadYaml(`${fault} at line ${lineCounter.linePos(offset).line}`)
  const [error] = tree.errors
  if (error) throw faultAt(error.code.toLowerCase().replaceAll('_', ' '), error.pos[0])

  let aliases = 0
  visit(tree, {
    Alias() {
      if (++aliases > MAX_ALIASES) throw new BadYaml(`it has over ${MAX_ALIASES} aliases`)
    },
    Map(_key, map) {
      const seen = new Set<unknown>()
      for (const key of map.items.map((pair) => pair.key).filter(isScalar)) {
        if (seen.has(key.value)) throw faultAt('duplicate key', key.range?.[0])
        seen.add(key.value)
      }
    },
  })
  keepAsTyped(tree)
  return { tree, data: dataOf(tree) }
}

/** The line of the first number that reading changes, such as `012345` or `1.10`, where text may have been meant. */
export function lineOfAlteredNumber(text: string, { tree }: Yaml): number | undefined {
  let offset: number | undefined
  visit(tree, {
    Scalar(_key, { value, source = '', range }) {
      if (typeof value !== 'number') return
      const altered = /^[-+]?0\d|\.\d+0$/.test(source) || !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)
      if (altered) offset ??= range?.[0]
    },
  })
  return offset === undefined ? undefined : text.slice(0, offset).split('\n').length
}

function dataOf(tree: Document): unknown {
  let values = 0
  const isBounded = (value: unknown, depth: number): boolean => {
    const children = Array.isArray(value) || isFields(value) ? Object.values(value) : []
    return ++values <= MAX_VALUES && depth <= MAX_DEPTH && children.every((child) => isBounded(child, depth + 1))
  }
  let data: unknown
  try {
    data = tree.toJS({ maxAliasCount: MAX_ALIASES })
  } catch {
    throw new BadYaml('an alias is undefined, misplaced or repeated too often')
  }
  if (!isBounded(data, 0)) throw new BadYaml('it is too large or nests too deep, once its aliases are expanded')
  return data
}

/** Writing a document back must not turn another writer's `0755` into `755`, round their long id, or unquote `"<<"`. */
function keepAsTyped({ schema }: Document): void {
  const stringify = ({ type, source, value }: Scalar): string =>
    source && (type === 'PLAIN' || typeof value === 'number') ? source : JSON.stringify(value)
  schema.tags = schema.tags.map((tag) =>
    tag.collection || !/:(?:int|float|merge)$/.test(tag.tag) ? tag : { ...tag, stringify },
  )
}
