import { isScalar, LineCounter, parseDocument } from 'yaml'

/**
 * Where one character of a text value stands in its YAML file, however that is quoted or folded.
 * Undefined if the value is not written at that path, as with an alias or a `{ file }`.
 */
export function positionIn(
  yaml: string,
  path: readonly (string | number)[],
  offset: number,
): { line: number; column: number } | undefined {
  const lineCounter = new LineCounter()
  const node = parseDocument(yaml, { lineCounter, stringKeys: true }).getIn(path, true)
  if (!isScalar(node) || typeof node.value !== 'string' || !node.range) return undefined
  const [start, end] = node.range
  const opening = node.type?.startsWith('BLOCK') ? yaml.indexOf('\n', start) - start : Number(node.type !== 'PLAIN')
  // Quoting and folding add characters and change spaces, and leave all others in their order.
  let at = start + opening - 1
  for (const character of node.value.slice(0, offset + 1).replace(/\s/g, '')) {
    const next = yaml.indexOf(character, at + 1)
    if (next >= 0 && next < end) at = next
  }
  const { line, col } = lineCounter.linePos(offset < node.value.length ? at : at + 1)
  return { line, column: col }
}
