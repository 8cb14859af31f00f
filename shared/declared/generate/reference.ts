import type * as z from 'zod'
import type { Catalog } from '../../core/catalog.ts'
import { groupBy } from '../../core/data.ts'
import { duration } from '../../core/duration.ts'
import { policySchema } from '../../core/policy.ts'
import { rotationSettings } from '../../core/rotation-settings.ts'
import { ruleSchema } from '../../core/rule.ts'
import { vaultServerSchema } from '../../core/vault-server.ts'
import { ownsSecret, secretKeysOf } from '../check/owned-secret.ts'
import { alertKeys, bundleKeys, configKeys, declarationKeys, targetKeys } from '../check/schemas.ts'
import { type JsonSchema, plainJsonSchema, schemaIn } from './json-schema.ts'

interface Row {
  path: string
  type: string
  notes: string
}

const PLACEHOLDER_KEYS = ['ref', 'secret', 'env', 'dir']
const TYPE_NAMES: Record<string, string> = { string: 'text', array: 'list', object: 'map' }

/** The field reference, as Markdown. */
export function reference({ platforms, kinds, issuers, destinations }: Catalog): string {
  const policy = ['policy']
  const sections = [
    '# Field reference',
    'Made from the schemas by `npx tsx scripts/schema.ts`, as are the JSON Schemas in `schema/`. ' +
      '[Declarations](declarations.md) explains the files and placeholders. Bold fields are required.',
    '## driftwarden.yaml',
    table(configKeys, { closed: ['targets', 'alerts', 'vault_servers', 'bundles', 'rules', ...policy] }),
    '### Every target',
    table(targetKeys, { closed: policy }),
    ...[...platforms.values()].flatMap(({ name, settings }) => [`### Target: ${name}`, table(settings)]),
    '### Every alert',
    table(alertKeys),
    ...[...destinations.values()].flatMap(({ name, summary, settings }) => [
      `### Alert: ${name}`,
      summary,
      table(settings),
    ]),
    '### A Vault server',
    table(vaultServerSchema),
    '### A bundle',
    table(bundleKeys, { closed: policy }),
    '### Policy',
    table(policySchema),
    '### A rule',
    table(ruleSchema),
    '## Declarations',
    'Every declaration takes these keys, and a `spec` with those of its kind. A `secret` has no `target` or `id`.',
    table(declarationKeys, { closed: policy }),
    ...[...kinds.values()].flatMap((kind) => [
      `### ${kind.name}`,
      kind.summary + (ownsSecret(kind) ? ' It also takes the keys of a [secret](#secret), all but `issuer`.' : ''),
      table(kind.schema, { omitted: secretKeysOf(kind) }),
    ]),
    '### secret',
    'A value in the secret store. With an `issuer`, one of those below, Driftwarden makes new values itself.',
    table(rotationSettings),
    ...[...issuers.values()].flatMap(({ name, summary, schema }) => [`### Issuer: ${name}`, summary, table(schema)]),
  ]
  return `${sections.join('\n\n')}\n`
}

/** The `closed` fields have tables of their own. */
function table(
  schema: z.ZodType,
  { closed = [], omitted = [] }: { closed?: string[]; omitted?: string[] } = {},
): string {
  const under = (keys: string[], path: string): boolean =>
    keys.some((key) => path.replaceAll('*', '').startsWith(`${key}.`))
  const rows = rowsOf([plainJsonSchema(schema)], '').filter(
    ({ path }) => !under(closed, path) && !under([...omitted, '$schema'], `${path}.`),
  )
  const lines = rows.map(({ path, type, notes }) => [path, type, notes].map((cell) => cell.replaceAll('|', '\\|')))
  return [['field', 'type', 'notes'], ['---', '---', '---'], ...lines]
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n')
}

/** One row for each path, however many branches of a union have it. */
function rowsOf(schemas: readonly JsonSchema[], path: string): Row[] {
  const branches = schemas
    .flatMap(branchesOf)
    .flatMap((branch) => (placeholderOf(branch) ? optionsOf(branch) : [branch]))
  const items = branches.filter((branch) => branch.items).map((branch) => schemaIn(branch.items))
  const objects = branches.filter((branch) => branch.properties)
  const fields = objects.flatMap((object) =>
    Object.entries(object.properties ?? {}).map(([key, field]) => ({ key, field: schemaIn(field), object })),
  )
  const tags = tagsOf(objects)
  const rows = [...groupBy(fields, ({ key }) => key)].flatMap(([key, found]) => {
    const inner = found.map(({ field }) => field)
    const name = path ? `${path}.${key}` : key
    const only = tagsOf(found.map(({ object }) => object))
    const description = inner.flatMap((field) => [field, ...branchesOf(field)]).find((one) => one.description)
    const notes = [only.length > 0 && only.length < tags.length && `For ${only.join(', ')}.`, description?.description]
    const required = found.every(({ object }) => object.required?.includes(key))
    const row = { path: required ? `**${name}**` : name, type: typeOf(inner), notes: notes.filter(Boolean).join(' ') }
    return [row, ...rowsOf(inner, name)]
  })
  return items.length > 0 ? [...rows, ...rowsOf(items, `${path}[]`)] : rows
}

function tagsOf(objects: readonly JsonSchema[]): string[] {
  return [...new Set(objects.flatMap(({ properties }) => valuesOf(schemaIn(properties?.type))))]
}

function valuesOf(schema: JsonSchema): string[] {
  return (schema.enum ?? (schema.const === undefined ? [] : [schema.const])).map((value) => `\`${value}\``)
}

function typeOf(schemas: readonly JsonSchema[]): string {
  const names = schemas.flatMap(branchesOf).flatMap((branch): string | string[] => {
    const values = valuesOf(branch)
    if (values.length > 0) return values
    if (branch.pattern === plainJsonSchema(duration).pattern) return 'duration'
    if (branch.items) return `list of ${typeOf([schemaIn(branch.items)]).replace(/.*, .*/, '($&)')}`
    const types = [branch.type ?? 'any'].flat().filter((type) => type !== 'null')
    return placeholderOf(branch) ?? types.map((type) => TYPE_NAMES[type] ?? type)
  })
  return [...new Set(names)].join(', ')
}

function placeholderOf({ required = [], properties = {} }: JsonSchema): string | undefined {
  const [key = ''] = required
  return PLACEHOLDER_KEYS.includes(key) && Object.keys(properties)[0] === key ? `\`{ ${key} }\`` : undefined
}

/** A placeholder has no rows of its own, but for its optional keys that have a description. */
function optionsOf({ required = [], properties = {} }: JsonSchema): JsonSchema[] {
  const options = Object.entries(properties).filter(
    ([key, field]) => !required.includes(key) && schemaIn(field).description,
  )
  return options.length > 0 ? [{ properties: Object.fromEntries(options) }] : []
}

function branchesOf(schema: JsonSchema): JsonSchema[] {
  return (schema.anyOf ?? schema.oneOf)?.flatMap((branch) => branchesOf(schemaIn(branch))) ?? [schema]
}
