import { type Fields, isFields, own } from '../../core/data.ts'

/** In the order in which their objects build on one another. */
export const COLLECTIONS = ['credentials', 'providers', 'mcp', 'a2a', 'budgets', 'profiles', 'access_rules'] as const
export type Collection = (typeof COLLECTIONS)[number]

/** Each has one owner across all sources. */
export const FIELD_TYPES = {
  guardrails: 'block',
  reconcile: 'block',
  models: 'block',
  auth: 'block',
  max_body_bytes: 'number',
  default_provider: 'text',
  on_fidelity_loss: 'text',
  public_url: 'text',
} as const
export type FieldName = keyof typeof FIELD_TYPES
export const FIELDS = Object.keys(FIELD_TYPES) as FieldName[]

export type Named = Fields & { name: string }

export function isNamed(value: unknown): value is Named {
  return isFields(value) && typeof value.name === 'string' && value.name !== ''
}

export function objectsIn(document: Fields, collection: string): Named[] {
  const objects = own(document, collection)
  return Array.isArray(objects) ? objects.filter(isNamed) : []
}

export function fieldsIn(document: Fields): FieldName[] {
  return FIELDS.filter((field) => !isZero(own(document, field)))
}

/** What the gateway refuses as a field's value. */
export function isZero(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0)
}

/** The name of everything in a document that only one source may hold: `providers/openai`, `guardrails`. */
export function entriesIn(document: Fields): string[] {
  const objects = COLLECTIONS.flatMap((collection) =>
    objectsIn(document, collection).map(({ name }) => `${collection}/${name}`),
  )
  return [...objects, ...fieldsIn(document)]
}

/** Why the gateway would refuse a field's value, if it would. */
export function fieldFault(name: FieldName, value: unknown): string | false {
  if (isZero(typeof value === 'string' ? value.trim() : value)) {
    return `Pistra refuses an empty or zero ${name}: to unset it, stop declaring it`
  }
  const faults = {
    block: typeof value !== 'object' && `write ${name} as a mapping or a list`,
    number: !(Number.isSafeInteger(value) && Number(value) > 0) && `write ${name} as a whole number above zero`,
    text: typeof value !== 'string' && `write ${name} as text, in quotes if it looks like a number`,
  }
  return faults[FIELD_TYPES[name]]
}
