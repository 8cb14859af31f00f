import { isUtf8 } from 'node:buffer'
import { readFile, stat } from 'node:fs/promises'
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import * as z from 'zod'
import { type Fields, isFields, mapValues } from '../../core/data.ts'
import { UserError } from '../../core/errors.ts'
import { MEGABYTE, megabytes } from '../limits.ts'

const MAX_STATE_BYTES = 256 * MEGABYTE
const HOW = 'give the output of `terraform state pull`, or of `terraform show -json`'

/** Takes the place of each sensitive value as a state is read. It is valid as text and as a URL, and leads nowhere. */
export const SENSITIVE = 'https://sensitive.invalid'

export interface Instance {
  /** As Terraform writes it: `module.team.halos_service_token.ci["eu"]`. */
  address: string
  type: string
  /** As the file has it: `provider["HOST/NAMESPACE/NAME"].alias` in a state, `HOST/NAMESPACE/NAME` once shown. */
  provider?: string
  /** With no sensitive value. A null attribute is undefined, so `in` tells it from one that the provider lacks. */
  attributes: Fields
}

export interface State {
  /** The same for every version of one state. `terraform show` leaves it out. */
  lineage?: string
  instances: Instance[]
}

const fields = z.custom<Fields>(isFields)
const key = z.union([z.string(), z.number()])
const step = z.object({ value: z.union([key, z.object({ value: key }).transform(({ value }) => value)]) })

const stateFile = z.object({
  version: z.literal(4),
  lineage: z.string().optional(),
  resources: z
    .array(
      z.object({
        module: z.string().optional(),
        mode: z.string(),
        type: z.string(),
        name: z.string(),
        provider: z.string().optional(),
        instances: z.array(
          z.object({
            index_key: key.optional(),
            deposed: z.string().optional(),
            attributes: fields.default({}),
            sensitive_attributes: z.array(z.array(step)).nullish(),
          }),
        ),
      }),
    )
    .nullish(),
})

const shownModule = z.object({
  resources: z
    .array(
      z.object({
        address: z.string(),
        mode: z.string(),
        type: z.string(),
        provider_name: z.string().optional(),
        deposed_key: z.string().optional(),
        values: fields.nullish(),
        sensitive_values: z.unknown().optional(),
      }),
    )
    .optional(),
  get child_modules() {
    return z.array(shownModule).optional()
  },
})
const shownState = z.object({
  format_version: z.string().regex(/^[01]\./),
  values: z.object({ root_module: shownModule.optional() }).optional(),
})

/** As `parseState`, from a file. */
export async function readState(path: string, shownAs: string): Promise<State> {
  return parseState(await readWithinLimit(path, shownAs), shownAs)
}

export async function readWithinLimit(path: string, shownAs: string): Promise<Uint8Array> {
  const unreadable = ({ code }: NodeJS.ErrnoException): never => {
    const cause = code === 'ENOENT' ? 'does not exist' : `could not be read (${code})`
    throw new UserError(`${shownAs} ${cause}: check the path`)
  }
  assertStateSize((await stat(path).catch(unreadable)).size, shownAs)
  return readFile(path).catch(unreadable)
}

/** As `parseState`, from a stream such as standard input. */
export async function receiveState(chunks: AsyncIterable<Uint8Array>, shownAs: string): Promise<State> {
  const received: Uint8Array[] = []
  let size = 0
  for await (const chunk of chunks) {
    size += chunk.length
    assertStateSize(size, shownAs)
    received.push(chunk)
  }
  return parseState(Buffer.concat(received), shownAs)
}

function assertStateSize(bytes: number, shownAs: string): void {
  if (bytes <= MAX_STATE_BYTES) return
  throw new UserError(`${shownAs} is over the limit of ${megabytes(MAX_STATE_BYTES)}: split the state`)
}

/**
 * The managed resources in a state file, or in the output of `terraform show -json`.
 * It throws a `UserError` that starts with `shownAs`, and never quotes the file.
 */
export function parseState(bytes: Uint8Array, shownAs: string): State {
  const refusal = (cause: string): UserError => new UserError(`${shownAs} ${cause}`)
  assertStateSize(bytes.length, shownAs)
  const data = jsonIn(bytes, refusal)
  if ('encrypted_data' in data) throw refusal('is encrypted: give the output of `tofu show -json`')
  if ('planned_values' in data) throw refusal(`is a plan, and not a state: ${HOW}`)
  if ('backend' in data) throw refusal(`only says where the state is kept: ${HOW}`)
  if (typeof data.version === 'number' && data.version !== 4) {
    throw refusal(`is a state of version ${data.version}, and only version 4 is read: give \`terraform show -json\``)
  }

  const read = 'format_version' in data ? shownState.safeParse(data) : stateFile.safeParse(data)
  if (!read.success) throw refusal(`is not a Terraform state (see its ${read.error.issues[0]?.path.join('.')}): ${HOW}`)
  return 'version' in read.data ? fromFile(read.data) : { instances: fromModule(read.data.values?.root_module ?? {}) }
}

function jsonIn(bytes: Uint8Array, refusal: (cause: string) => UserError): Fields {
  // The Encoding Standard's "decode": UTF-8, unless a byte order mark says UTF-16, as Windows PowerShell's ">" does.
  const text = legacyHookDecode(bytes)
  if (text.startsWith('PK')) throw refusal(`is a saved plan, and not a state: ${HOW}`)
  // That decoder replaces what it cannot read, which would change a prompt in silence.
  if (text.includes('\0') || (text.includes('\ufffd') && !isUtf8(bytes))) {
    throw refusal('is not UTF-8 text, nor UTF-16 with a byte order mark: save it as UTF-8')
  }
  let data: unknown
  try {
    data = JSON.parse(text)
  } catch {
    throw refusal(`${text.trim() === '' ? 'is empty' : 'is not JSON, or is cut short'}: ${HOW}`)
  }
  if (isFields(data)) return data
  throw refusal(`is not a Terraform state: ${HOW}`)
}

function fromFile({ lineage, resources }: z.infer<typeof stateFile>): State {
  const instances = (resources ?? [])
    .filter(({ mode }) => mode === 'managed')
    .flatMap(({ module, type, name, provider, instances }) =>
      instances
        .filter(({ deposed }) => !deposed)
        .map(({ index_key, attributes, sensitive_attributes }) => ({
          address: `${module ? `${module}.` : ''}${type}.${name}${index_key === undefined ? '' : `[${JSON.stringify(index_key)}]`}`,
          type,
          provider,
          attributes: cleaned(
            attributes,
            (sensitive_attributes ?? []).map((path) => path.map(({ value }) => String(value))),
          ),
        })),
    )
  return { lineage, instances }
}

function fromModule({ resources = [], child_modules = [] }: z.infer<typeof shownModule>): Instance[] {
  const here = resources
    .filter(({ mode, deposed_key }) => mode === 'managed' && !deposed_key)
    .map(({ address, type, provider_name, values, sensitive_values }) => ({
      address,
      type,
      provider: provider_name,
      attributes: cleaned(values ?? {}, markedPaths(sensitive_values)),
    }))
  return [...here, ...child_modules.flatMap(fromModule)]
}

export function markedPaths(marks: unknown): string[][] {
  if (typeof marks !== 'object' || marks === null) return marks === true ? [[]] : []
  return Object.entries(marks).flatMap(([name, inner]) => markedPaths(inner).map((path) => [name, ...path]))
}

export function cleaned(attributes: Fields, sensitive: readonly string[][]): Fields {
  const clean = (value: unknown, paths: readonly string[][]): unknown => {
    if (paths.some(({ length }) => length === 0)) return SENSITIVE
    const beneath = (name: string): string[][] => paths.flatMap(([first, ...rest]) => (first === name ? [rest] : []))
    if (Array.isArray(value)) return value.map((item, index) => clean(item, beneath(String(index))))
    if (!isFields(value)) return value
    return mapValues(value, (field, name) => (field === null ? undefined : clean(field, beneath(name))))
  }
  const result = clean(attributes, sensitive)
  return isFields(result) ? result : {}
}
