import { type Document, parseDocument, visit } from 'yaml'
import * as z from 'zod'
import { refuse } from '../server/refusal.ts'

const COLLECTIONS = ['providers', 'credentials', 'budgets', 'profiles', 'mcp', 'a2a', 'access_rules']
const FIELDS = [
  'guardrails',
  'reconcile',
  'models',
  'auth',
  'max_body_bytes',
  'default_provider',
  'on_fidelity_loss',
  'public_url',
]

const Mapping = z.record(z.string(), z.unknown()).nullable()
const Collection = z.array(z.looseObject({ name: z.string().min(1) })).nullable()

export interface Content {
  /** The YAML as the gateway renders it. */
  document: string
  objects: { collection: string; index: number; name: string; body: Record<string, unknown> }[]
  fields: Map<string, unknown>
}

export function readDocument(text: string): Content {
  const yaml = parseDocument(text, { merge: true, compat: 'yaml-1.1' })
  const top = Mapping.safeParse(meaningOf(yaml))
  if (!top.success) refuse(400, 'invalid document: expected a mapping')

  const objects: Content['objects'] = []
  const fields = new Map<string, unknown>()
  for (const [key, value] of Object.entries(top.data ?? {})) {
    if (COLLECTIONS.includes(key)) {
      const list = Collection.safeParse(value)
      if (!list.success) refuse(422, `invalid document: ${key} must be a list of objects, each with a name`)
      for (const [index, body] of (list.data ?? []).entries())
        objects.push({ collection: key, index, name: body.name, body })
    } else if (!FIELDS.includes(key)) refuse(422, `invalid document: unknown field "${key}"`)
    else if (isZero(value)) refuse(422, `invalid document: ${key} is empty; remove it to unset it`)
    else fields.set(key, value)
  }

  // The meaning and the comments survive; the writer's quoting, flow style and indentation do not.
  visit(yaml, {
    Collection(_, node) {
      node.flow = false
    },
    Scalar(_, node) {
      if (typeof node.value === 'string') node.type = undefined
    },
  })
  return {
    document: yaml.contents ? yaml.toString({ indent: 4, lineWidth: 0, singleQuote: true }) : text,
    objects,
    fields,
  }
}

function meaningOf(yaml: Document): unknown {
  try {
    if (yaml.errors[0]) throw yaml.errors[0]
    // An alias with no anchor shows only here.
    return yaml.toJS()
  } catch (error) {
    return refuse(400, `invalid YAML: ${(error as Error).message.split('\n')[0]}`)
  }
}

function isZero(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0)
}
