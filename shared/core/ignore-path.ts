/** One name in an `ignore` path. */
export interface Part {
  name: string
  /** Neither in brackets nor in quotes, so that it may be one piece of a key that holds the separator. */
  bare: boolean
  bracketed: boolean
  /** Whether it stands for this key. `*` is any text. */
  matches(key: string): boolean
}

export interface IgnorePath {
  /** From the top of a spec. There is at least one. */
  parts: readonly Part[]
  separator: '.' | '/'
}

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`
const PART = new RegExp(
  [
    String.raw`\.?\[\s*(?<inBoth>${QUOTED})\s*\]`,
    String.raw`\.?\[(?<inBrackets>[^\]]*)\]`,
    String.raw`\.(?<inQuotes>${QUOTED})`,
    String.raw`\.(?<bare>(?:[^.[\\]|\\.)+)`,
  ].join('|'),
  'gsy',
)

/**
 * Reads a path as Driftwarden, Terraform, jq, JSONPath, Helm or a JSON pointer would spell it, with or without a leading
 * `spec`. Undefined if it is none of those.
 */
export function parseIgnorePath(written: string): IgnorePath | undefined {
  const text = written.trim()
  const isPointer = /^#?\//.test(text)
  const all = isPointer ? pointerParts(text) : dottedParts(text)
  const parts = all.length > 1 && all[0]?.name === 'spec' ? all.slice(1) : all
  return parts.length > 0 ? { parts, separator: isPointer ? '/' : '.' } : undefined
}

/** The source of a regular expression for text in which each `*` stands for `wildcard`. */
export function globSource(glob: string, wildcard: string): string {
  return glob
    .split(/\*+/)
    .map((text) => text.replace(/[\\^$.+?()[\]{}|]/g, '\\$&'))
    .join(wildcard)
}

function pointerParts(text: string): Part[] {
  const names = text.replace(/\/$/, '').split('/').slice(1)
  return names.map((name) => partOf(name.replaceAll('~1', '/').replaceAll('~0', '~'), { bare: true }))
}

function dottedParts(given: string): Part[] {
  const text = given.replace(/^(?:\$(?=[.[]))?\.?/, '.')
  const matches = [...text.matchAll(PART)]
  if (matches.map(([match]) => match).join('') !== text) return []
  return matches.map(({ groups: { inBoth, inBrackets, inQuotes, bare } = {} }) => {
    if (inBrackets !== undefined) return partOf(inBrackets.trim() || '*', { bracketed: true })
    const name = (inBoth ?? inQuotes)?.slice(1, -1) ?? bare ?? ''
    return partOf(name.replace(/\\(.)/gs, '$1'), { bare: bare !== undefined, bracketed: inBoth !== undefined })
  })
}

function partOf(name: string, { bare = false, bracketed = false }): Part {
  const expression = new RegExp(`^${globSource(name, '.*')}$`, 's')
  return { name, bare, bracketed, matches: (key) => expression.test(key) }
}
