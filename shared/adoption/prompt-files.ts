import { type Fields, isFields, mapValues } from '../core/data.ts'
import type { SchemaNode } from '../core/schema-node.ts'
import { Names } from './names.ts'

/** The fields that hold prose for a model. */
const PROMPT_FIELDS = ['system', 'description', 'instructions', 'text', 'content']
const MOST_LINES = 5
const MOST_CHARACTERS = 400

/** What reading a file, or checking it out, would change, and what an editor would hide. YAML spells these out. */
const UNFIT_FOR_A_FILE = /(?![\n\t])[\p{Cc}\p{Cs}\ufeff\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/u

/** A spec whose long prompts are each a `{ file }` named `STEM.FIELD.md`, and the exact text of those files. */
export function withPromptFiles(
  given: Fields,
  root: SchemaNode,
  stem: string,
): { spec: unknown; prompts: Map<string, string> } {
  const prompts = new Map<string, string>()
  const fields = new Names([])

  function visit(value: unknown, node: SchemaNode, field: string): unknown {
    if (Array.isArray(value)) return value.map((item) => visit(item, node.child(0), ''))
    if (isFields(value)) {
      const variant = node.variant(value)
      return mapValues(value, (inner, key) =>
        variant.keys.includes(key) ? visit(inner, variant.child(key), key) : inner,
      )
    }
    if (typeof value !== 'string' || !node.takesFile || !isLongPrompt(field, value)) return value
    const file = `${stem}.${fields.like(field)}.md`
    prompts.set(file, value)
    return { file }
  }

  return { spec: visit(given, root, ''), prompts }
}

function isLongPrompt(field: string, text: string): boolean {
  const isLong = text.length > MOST_CHARACTERS || text.trimEnd().split('\n').length > MOST_LINES
  return PROMPT_FIELDS.includes(field) && isLong && !UNFIT_FOR_A_FILE.test(text)
}
