import * as z from 'zod'
import { plainName } from './address.ts'
import type { Secret } from './secret.ts'

/** Another declaration on the same target: `name`, or `bundle/name`. */
export const ref = z.strictObject({ ref: z.string().min(1) })
export type Ref = z.infer<typeof ref>

export const idOrRef = z.union([z.string().min(1), ref])

const NO_LITERAL =
  'this field is write-only: write { secret: NAME }, and store the value with `driftwarden secret set NAME`'

/** A value in the secret store, or one key of a JSON value there. */
export const secretRef = z.strictObject(
  { secret: plainName, key: z.string().min(1).optional() },
  { error: (issue) => (issue.code === 'invalid_type' ? NO_LITERAL : undefined) },
)
export type SecretRef = z.infer<typeof secretRef>

/** How `driftwarden.yaml` names a credential. */
export const credentialRef = z.union([secretRef, z.strictObject({ env: z.string().min(1) })], {
  error: 'write { env: VARIABLE } or { secret: NAME }: a credential never stands in this file',
})
export type CredentialRef = z.infer<typeof credentialRef>

/** Users write `dir` and `include`. Reading the bundle adds the rest. */
export const folderRef = z.strictObject({
  dir: z.string().min(1),
  include: z
    .array(z.string().min(1))
    .optional()
    .describe('Paths or globs in the folder to upload even though git ignores them, such as build output.'),
  /** Of the contents, whatever their line endings. */
  hash: z.string().optional(),
  /** What a ledger of format 1 may hold for the same contents. */
  aliases: z.array(z.string()).optional(),
  /** The text of the folder's manifest. */
  manifest: z.string().optional(),
})
export type FolderRef = z.infer<typeof folderRef>

export const ADDED_TO_FOLDER: readonly string[] = ['hash', 'aliases', 'manifest'] satisfies (keyof FolderRef)[]

export interface FolderFile {
  /** Relative to the folder, with forward slashes. */
  path: string
  content: Uint8Array
}

/** A spec ready to send: refs are ids, and a secret field holds a value only if this write is to send it. */
export type Resolved<T> = T extends Ref
  ? string
  : T extends SecretRef
    ? Secret | undefined
    : T extends object
      ? { [K in keyof T]: Resolved<T[K]> }
      : T
