import * as z from 'zod'
import { MODES, policySchema } from '../core/policy.ts'
import { TableIndex } from '../core/table.ts'

/** An entry is shared by every copy of its page, so it is replaced and never edited. */
type DeepReadonly<T> = T extends object ? { readonly [Key in keyof T]: DeepReadonly<T[Key]> } : T

/** Which value a write-only field was last sent. */
const sentSchema = z.object({
  lineage: z.string(),
  key: z.string().optional(),
  generation: z.number(),
  /** A keyed hash of the text, kept where a new generation may leave that text as it was. */
  fingerprint: z.string().optional(),
  /** Tells two values apart that have one generation, as they may after a restore. */
  version: z.string().optional(),
  /** Of one that only a marker told of, and that is ahead of the ledger: when the platform says it was last written. */
  at: z.string().optional(),
})
export type Sent = z.infer<typeof sentSchema>

/** The part of a declaration that must outlive it, since it decides what becomes of the orphan. */
const ownershipSchema = z.object({
  bundle: z.string(),
  mode: z.enum(MODES),
  prune: policySchema.shape.prune,
  window: policySchema.shape.window,
  /** What the declaration itself said, which goes on top of today's other levels. */
  own: policySchema.pick({ mode: true, prune: true, window: true }).optional(),
})
export type Ownership = z.infer<typeof ownershipSchema>

/** A value at one place in a spec. */
const placedSchema = z.object({
  segments: z.array(z.union([z.string(), z.object({ item: z.string() })])).readonly(),
  value: z.unknown().optional(),
})

/** A resource as it was last read or written. The next read is held against it, to tell whether someone else wrote. */
const seenSchema = z.object({
  revision: z.number(),
  /** Of a kind that keeps no versions: a hash of its content and marker. */
  content: z.string().optional(),
  /** Of an external resource: a hash of what its tool had applied. */
  applied: z.string().optional(),
  /** Its fields that we do not know. One that an outside write changed is `held` as it was before: absent, if no `hash`. */
  unknown: z
    .array(placedSchema.extend({ hash: z.string().optional(), held: z.literal(true).optional() }))
    .readonly()
    .optional(),
})

const needSchema = z.object({ kind: z.string(), id: z.string(), role: z.string(), field: z.string() })

/** Ties an address to a live resource. */
export const bindingSchema = ownershipSchema.extend({
  id: z.string(),
  /** The declaration's `id:` when this was bound. A resource made anew outranks an `id:` that has not changed. */
  declaredId: z.string().optional(),
  createdAt: z.string().optional(),
  /** Only matched by name: good enough to compare with, but not ours to write. */
  matched: z.literal(true).optional(),
  /** Last seen archived, revoked or deleted. */
  gone: z.literal(true).optional(),
  orphanedAt: z.string().optional(),
  /** Another resource has taken its place, so it may go without the wait that other orphans get. */
  replaced: z.literal(true).optional(),
  /** The hash of the declaration that it last matched, and its version then. */
  applied: z.string().optional(),
  version: z.union([z.string(), z.number()]).optional(),
  /** The versions that it pinned then, by the id of what it refs. */
  pins: z.record(z.string(), z.union([z.string(), z.number()])).optional(),
  seen: seenSchema.optional(),
  /** What it needs at one revision, kept only where finding that out took a request. */
  needs: z.object({ revision: z.number().optional(), list: z.array(needSchema).readonly() }).optional(),
  /** It is stopped, and its declaration has said so, so a declaration may also start it again. */
  declaredStop: z.literal(true).optional(),
  /** What the platform picked for fields that were left out, and the declared parent that it picked for. */
  picks: z.record(z.string(), z.object({ parent: z.string(), value: z.unknown() })).optional(),
  /** Of an external resource, by top-level field: the values that its tool says nothing of, as they were first seen. */
  firstSeen: z.record(z.string(), z.object({ basis: z.string(), values: z.array(placedSchema).readonly() })).optional(),
  /** Of an external resource that has drifted: a hash of each live value that differs. */
  differing: z.array(placedSchema).readonly().optional(),
  /** Of a kind that keeps versions: the one that it had when it was first seen, and the latest that we wrote. */
  authorship: z.object({ since: z.number(), ours: z.array(z.number()).readonly() }).optional(),
  /** As our last write left them. */
  writtenAt: z.string().optional(),
  revision: z.number().optional(),
  marker: z.string().optional(),
  seal: z.string().optional(),
  folder: z.string().optional(),
  sent: z.record(z.string(), sentSchema).optional(),
  /** Fingerprints of the send-once values that it has had. */
  spent: z.array(z.string()).readonly().optional(),
  trouble: z.string().optional(),
})
export type Binding = DeepReadonly<z.infer<typeof bindingSchema>>

/** For an old one: someone may have run `forget` since. One that is still declared gets its policy back from the next read. */
export function withoutPruning(binding: Binding): Binding {
  return { ...binding, prune: undefined, orphanedAt: undefined }
}

export const BINDINGS_BY_ID = new TableIndex(({ id }: Binding) => id)

/** Saved before a create is sent, so that its result can be found whatever becomes of the reply. */
export const intentSchema = ownershipSchema.extend({
  nonce: z.string(),
  at: z.string(),
  /** What to look for, where the kind cannot carry the nonce. */
  identity: z.string().optional(),
  folder: z.string().optional(),
  /** The secrets that go with it, so that they count as held whatever becomes of the declaration. */
  sent: z.record(z.string(), sentSchema.omit({ at: true })).optional(),
  /** When we first knew that its sender had finished, without knowing how. */
  unclearSince: z.string().optional(),
  /** It may be sent again at once. It is still looked for, since a create can take two calls. */
  refused: z.literal(true).optional(),
})
export type CreateIntent = DeepReadonly<z.infer<typeof intentSchema>>

/** Each part names the work that it counts, so that a new declaration starts afresh. */
export const attemptsSchema = z.object({
  heals: z.object({ work: z.string(), count: z.number(), at: z.string() }).optional(),
  failures: z
    .object({ work: z.string(), count: z.number(), at: z.string(), message: z.string(), needsPerson: z.boolean() })
    .optional(),
})
export type Attempts = DeepReadonly<z.infer<typeof attemptsSchema>>
