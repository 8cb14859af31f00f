import { randomUUID } from 'node:crypto'
import { secretArgument } from '../../core/address.ts'
import type { Fields } from '../../core/data.ts'
import type { DeclaredReader, Resource } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import { withValue } from '../../core/field-path.ts'
import type { Live, Write } from '../../core/kind.ts'
import type { FolderFile } from '../../core/placeholder.ts'
import { sameFiles } from '../../drift/same-files.ts'
import type { Binding } from '../../ledger/binding.ts'
import { generationHeld } from '../../ledger/secret-record.ts'
import { type Assessment, carrierOf, isOfSecret, isWithdrawal, recordFor } from '../observe/assess.ts'
import { picksAfter } from '../observe/expected.ts'
import { formatMarker, nonceOf } from '../observe/marker.ts'
import type { TargetState } from '../observe/target-state.ts'
import type { Step } from '../plan/permissions.ts'
import type { OutgoingValue, SecretValues } from './secret-values.ts'

export interface WriteInputs {
  state: TargetState
  values: SecretValues
  folders: Pick<DeclaredReader, 'folder'>
}

/** A request ready to go, and what the resource holds if it succeeds. Preparing sends nothing. */
export interface Prepared {
  /** Absent where the resource already holds all that the step would send. */
  write?: Write
  holds(reply: Live | undefined): Partial<Binding>
}

/** A send-once value that any resource has had may be spent, and sending it again could revoke the whole grant. */
export async function prepareCreate(
  inputs: WriteInputs,
  resource: Resource,
  { expected }: Assessment,
): Promise<Prepared> {
  const { state } = inputs
  const outgoing = await outgoingValues(inputs, resource.secrets)
  const spent = state.bindings.get(resource.address)?.spent
  const used = outgoing.find((one) => isSpent(one, [...state.spent, ...(spent ?? [])]))
  if (used) {
    const name = secretArgument(used.field.address)
    throw new UserError(
      `${used.field.path} was sent before, and may be spent. Authorise again, then run \`driftwarden secret set ${name}\`.`,
    )
  }
  const sent = sentBy(outgoing)
  const marker = formatMarker(state.intents.get(resource.address)?.nonce ?? randomUUID(), sent, nextVersion(resource))
  const spec = withSecrets(resource, expected, outgoing)
  return {
    write: { op: 'create', kind: resource.kind.name, spec, marker, files: filesOf(inputs, resource) },
    holds: (live) => ({
      ...holdings(sent, spentAfter(outgoing, spent)),
      seal: live?.seal,
      folder: resource.folder?.hash,
    }),
  }
}

export async function prepareUpdate(
  inputs: WriteInputs,
  resource: Resource,
  live: Live,
  step: Step,
  assessment: Assessment,
): Promise<Prepared> {
  const { state } = inputs
  const binding = state.bindings.get(resource.address)
  const due = await outgoingValues(inputs, step.secrets)
  const needed = due.filter((one) => assessment.overwritten.includes(one.field) || !isHeld(state, binding, one))
  const fields = new Set(
    [...step.differences, ...needed.map(({ field }) => field)].map(({ segments }) => String(segments[0])),
  )
  const folder = resource.folder && fields.has(String(resource.folder.segments[0])) ? resource.folder : undefined
  if (folder && (await holdsSameFiles(inputs, resource, binding, live))) fields.delete(String(folder.segments[0]))
  const carried = resource.secrets.filter(({ trait }) => trait.carriedBy && fields.has(trait.carriedBy))
  const outgoing = [...needed, ...(await outgoingValues(inputs, carried))]

  const kept = Object.entries(binding?.sent ?? {}).filter(([path]) => !fields.has(carrierOf(resource, path) ?? ''))
  const sent = { ...Object.fromEntries(kept), ...sentBy([...due, ...outgoing]) }
  const held = { ...holdings(sent, spentAfter(outgoing, binding?.spent)), ...(folder && { folder: folder.hash }) }
  if (fields.size === 0) return { holds: () => held }

  const marker = formatMarker(nonceOf(binding?.marker) ?? randomUUID(), sent, nextVersion(resource, live))
  const spec = withSecrets(resource, keptAsFound(resource, assessment, step), outgoing)
  const { differences } = step
  const resealed =
    assessment.overwritten.every((field) => step.secrets.includes(field)) &&
    !assessment.unmendable.some((difference) => isOfSecret(resource, difference))
  return {
    write: {
      op: 'update',
      kind: resource.kind.name,
      spec,
      marker,
      files: filesOf(inputs, resource),
      live,
      fields,
      differences,
    },
    holds: (reply) => ({
      ...held,
      picks: picksAfter(resource, binding, differences),
      ...(resealed && { seal: reply?.seal }),
      ...(outgoing.length > 0 && { trouble: undefined }),
    }),
  }
}

function nextVersion({ kind }: Resource, live?: Live): number | undefined {
  return kind.versions ? (live?.revision ?? 0) + 1 : undefined
}

/** The declaration, except where a difference is ignored or is not this step's to mend. */
function keptAsFound(
  { kind, secrets, folder }: Resource,
  { expected, differences, ignored }: Assessment,
  step: Step,
): Fields {
  const unreadable = new Set([...secrets.map(({ path }) => path), folder?.path])
  return [...ignored, ...differences]
    .filter((difference) => !step.differences.includes(difference) && !unreadable.has(difference.path))
    .filter((difference) => !isWithdrawal(difference))
    .reduce((spec, { segments, live }) => withValue(kind.traits, spec, segments, live), expected)
}

/** The ledger may hold the hash of a checkout with mixed line endings, which only the stored files can account for. */
async function holdsSameFiles(
  inputs: WriteInputs,
  resource: Resource,
  binding: Binding | undefined,
  live: Live,
): Promise<boolean> {
  if (!binding?.folder || binding.seal !== live.seal) return false
  // Without them, an upload is the safe side.
  const uploaded = await inputs.folders.folder(resource.bundle, binding.folder).catch(() => undefined)
  return uploaded !== undefined && sameFiles(await filesOf(inputs, resource)(), uploaded)
}

/** A new generation need not mean new text for every field that the secret feeds. */
function isHeld(state: TargetState, binding: Binding | undefined, one: OutgoingValue): boolean {
  if (one.field.trait.secret === 'once') return isSpent(one, binding?.spent)
  const record = recordFor(state, one.field)
  const before = binding?.sent?.[one.field.path]
  const sameText = before?.fingerprint !== undefined && before.fingerprint === one.sent.fingerprint
  return sameText && record !== undefined && generationHeld(before, record, one.field.key) >= (record.resend ?? 0)
}

function isSpent({ field, sent }: OutgoingValue, spent: readonly string[] = []): boolean {
  return field.trait.secret === 'once' && spent.includes(sent.fingerprint ?? '')
}

function spentAfter(outgoing: readonly OutgoingValue[], spent: readonly string[] = []): string[] {
  return [...spent, ...outgoing.flatMap(({ field, sent }) => (field.trait.secret === 'once' && sent.fingerprint) || [])]
}

function holdings(sent: NonNullable<Binding['sent']>, spent: string[]): Pick<Binding, 'sent' | 'spent'> {
  return { sent: Object.keys(sent).length > 0 ? sent : undefined, spent: spent.length > 0 ? spent : undefined }
}

function outgoingValues({ state, values }: WriteInputs, fields: Step['secrets']): Promise<OutgoingValue[]> {
  return Promise.all(fields.map((field) => values.outgoingValue(field, recordFor(state, field))))
}

function sentBy(outgoing: readonly OutgoingValue[]): NonNullable<Binding['sent']> {
  return Object.fromEntries(outgoing.map(({ field, sent }) => [field.path, sent]))
}

function withSecrets({ kind }: Resource, spec: Fields, outgoing: readonly OutgoingValue[]): Fields {
  return outgoing.reduce((filled, { field, value }) => withValue(kind.traits, filled, field.segments, value), spec)
}

function filesOf({ folders }: WriteInputs, { bundle, folder }: Resource): () => Promise<FolderFile[]> {
  return async () => (folder ? folders.folder(bundle, folder.hash) : [])
}
