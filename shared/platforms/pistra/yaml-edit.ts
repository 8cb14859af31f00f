import { type Alias, Document, isMap, isNode, isScalar, isSeq, type Node, Pair, visit } from 'yaml'
import { canonicalJson, type Fields, isFields, own, sameJson } from '../../core/data.ts'
import { parseYaml, type Yaml } from './yaml-text.ts'

/** Makes a document mean `wanted`, and touches only what differs, so that comments and quotes stay. It edits `tree`. */
export function rewrite({ tree, data }: Yaml, wanted: Fields): string {
  const aliases = new Map<Alias, unknown>()
  visit(tree, { Alias: (_key, alias) => void aliases.set(alias, meaningOf(alias, tree)) })

  // YAML gives the comment that heads a document to its first key, which may be about to go.
  const first = isMap(tree.contents) ? tree.contents.items[0]?.key : undefined
  if (isScalar(first) && own(wanted, String(first.value)) === undefined)
    tree.commentBefore ??= first.commentBefore ?? null

  tree.contents = patch(tree.contents, data, wanted)

  // An alias whose anchor was edited or removed is spelt out, so that what its writer meant by it stands.
  visit(tree, {
    Alias: (_key, alias) =>
      sameJson(meaningOf(alias, tree), aliases.get(alias)) ? undefined : nodeFor(aliases.get(alias)),
  })
  return tree.toString({ lineWidth: 0 })
}

function patch(node: unknown, before: unknown, after: unknown): Node {
  if (isNode(node) && sameJson(before, after)) return node

  if (isMap(node) && node.items.length > 0 && !node.has('<<') && isFields(before) && isFields(after)) {
    const pairs = new Map(node.items.map((pair) => [isScalar(pair.key) ? String(pair.key.value) : '', pair]))
    const keys = [...new Set([...pairs.keys(), ...Object.keys(after)])].filter((key) => own(after, key) !== undefined)
    node.items = keys.map((key) => {
      const pair = pairs.get(key) ?? new Pair(nodeFor(key))
      pair.value = patch(pair.value, own(before, key), own(after, key))
      return pair
    })
    return node
  }

  if (isSeq(node) && node.items.length > 0 && Array.isArray(before) && Array.isArray(after)) {
    const unused = new Map(before.map((item, index) => [keyOf(item), index]))
    const { items } = node
    node.items = after.map((item) => {
      const index = unused.get(keyOf(item)) ?? -1
      unused.delete(keyOf(item))
      return patch(items[index], before[index], item)
    })
    return node
  }

  const { comment, commentBefore, spaceBefore } = isNode(node) ? node : ({} as Partial<Node>)
  return Object.assign(nodeFor(after), { comment, commentBefore, spaceBefore })
}

function keyOf(item: unknown): string {
  return canonicalJson(isFields(item) && typeof item.name === 'string' ? [item.name] : [null, item])
}

function meaningOf(alias: Alias, tree: Document): unknown {
  return alias.resolve(tree)?.toJS(tree, { maxAliasCount: -1 })
}

/** By way of text, so that strings such as `no` and `1_000` get the quotes that a YAML 1.1 reader needs. */
function nodeFor(value: unknown): Node {
  const draft = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false })
  visit(draft, {
    Scalar(_key, node) {
      if (node.value === '<<') node.type = 'QUOTE_DOUBLE'
    },
  })
  const { tree } = parseYaml(draft.toString({ lineWidth: 0 }))
  return tree.contents ?? tree.createNode(null)
}
