import { createHash } from 'node:crypto'
import * as z from 'zod'
import type { Fields } from '../../core/data.ts'
import type { Problem } from '../../core/errors.ts'
import { once } from '../../core/once.ts'
import { printable } from '../../core/text.ts'
import { type Entry, problemAt, provenanceSchema } from '../entry.ts'
import { LIMITS, TOO_MANY } from '../limits.ts'
import { decode, encode, sha256 } from './format.ts'

const externalSchema = z.object({
  lockedSince: z.iso.datetime().optional(),
  workspace: z.string().max(200).transform(printable).optional(),
  /** The tool's record is whole, so that no entries means no resources. */
  whole: z.boolean().optional(),
  /** The types of the resources that were passed over. */
  skippedTypes: z.array(z.string().transform(printable)).optional(),
  /** It is in S3, and this command works offline. */
  unread: z.boolean().optional(),
})
export type ExternalContents = z.infer<typeof externalSchema>

export interface Contents {
  entries: readonly Entry[]
  /** Those that belong to no entry, such as a file that does not parse. */
  problems: readonly Problem[]
  /** Those that belong to no entry. A pushed revision has none. */
  warnings?: readonly Problem[]
  /** It was pushed with no declarations on purpose. */
  emptied?: boolean
  /** Set for a bundle with a `format`. */
  external?: ExternalContents
}

/** All that one bundle declares at one time. */
export interface Revision {
  /** As the bucket keeps it. Of files, it is made each time that it is asked for, since it is as large as they are. */
  readonly body: Uint8Array
  /** The body's size. */
  bytes: number
  /** The body's SHA-256. */
  hash: string
  /** Changes when the hash does, or anything that shows in a problem. */
  key: string
  contents(): Contents
}

const notices = z
  .array(z.object({ file: z.string(), message: z.string() }).transform((one) => problemAt(one.file, one.message)))
  .optional()

const storedSchema = z.object({
  external: externalSchema.optional(),
  problems: notices,
  warnings: notices,
  emptied: z.boolean().optional(),
  declarations: z.array(
    z.object({
      file: z.string().max(4096).transform(printable),
      line: z.int().positive().optional(),
      document: z.unknown(),
      provenance: provenanceSchema.optional(),
    }),
  ),
})

/** `source` is any text that changes with the files, so that `key` changes even when only line numbers have moved. */
export function revisionOf(contents: Contents, source = ''): Revision {
  const hasher = createHash('sha256')
  let bytes = 0
  for (const piece of piecesOf(contents)) {
    hasher.update(piece)
    bytes += piece.length
  }
  const hash = hasher.digest('hex')
  const faults = contents.entries.flatMap(({ faults = [], warnings = [] }) => [...faults, ...warnings])
  return {
    get body() {
      return Buffer.concat([...piecesOf(contents)])
    },
    bytes,
    hash,
    key: sha256(JSON.stringify([hash, source, contents.problems, contents.warnings, faults])),
    contents: () => contents,
  }
}

/** As a body that also holds what went wrong, for readers that cannot see the files for themselves. */
export function encodeWithNotices(contents: Contents): Uint8Array {
  return encode({ ...storedForm(contents), problems: contents.problems, warnings: contents.warnings })
}

function storedForm({ entries, emptied, external }: Contents): { declarations: object[] } & Fields {
  const declarations = entries.map(({ file, line, document, provenance }) => ({ file, line, document, provenance }))
  return { emptied, external, declarations }
}

/** The encoded stored form, one declaration at a time. */
function* piecesOf(contents: Contents): Generator<Uint8Array> {
  const form = storedForm(contents)
  const frame = encode({ ...form, declarations: [] })
  const closing = frame.length - ']}'.length
  yield frame.subarray(0, closing)
  for (const [index, declaration] of form.declarations.entries())
    yield Buffer.from((index > 0 ? ',' : '') + JSON.stringify(declaration))
  yield frame.subarray(closing)
}

export const NO_REVISION = revisionOf({ entries: [], problems: [] })

export function refusedRevision(file: string, message: string, line?: number): Revision {
  return revisionOf({ entries: [], problems: [problemAt(file, message, line)] })
}

/** It is parsed only if its contents are asked for. */
export function storedRevision(key: string, body: Uint8Array): Revision {
  return storedCopy(key, { body, bytes: body.length, hash: sha256(body) })
}

/** What `original` would be, read back from under `key`. It asks for the original's body only when it needs that. */
export function storedCopy(key: string, original: Pick<Revision, 'body' | 'bytes' | 'hash'>): Revision {
  const { bytes, hash } = original
  const contents = once((): Contents => {
    const { value, problem } = decode(key, original.body, storedSchema)
    if (problem) return { entries: [], problems: [problem] }
    const { declarations: entries, problems = [], ...rest } = value
    if (entries.length > LIMITS.declarations) return { entries: [], problems: [problemAt(key, TOO_MANY)] }
    return { entries, problems, ...rest }
  })
  return {
    get body() {
      return original.body
    },
    bytes,
    hash,
    key: hash,
    contents,
  }
}

export function isBlank(revision: Revision): boolean {
  const { entries, problems } = revision.contents()
  return entries.length === 0 && problems.length === 0
}
