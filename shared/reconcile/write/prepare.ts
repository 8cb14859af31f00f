import { randomUUID } from 'node:crypto'
import { secretArgument } from '../../core/address.ts'
import type { Fields } from '../../core/data.ts'
import { UserError } from '../../core/errors.ts'
import type { DeclaredState, Resource } from '../../core/estate.ts'
import { withValue } from '../../core/field-path.ts'
import type { Live, Write } from '../../core/kind.ts'
import type { FolderFile } from '../../core/placeholder.ts'
import { sameFiles } from '../../drift/same-files.ts'
import type { Binding } from '../../ledger/binding.ts'
import { generationHeld } from '../../ledger/secret-record.ts'
import type { Step } from '../decide/mandate.ts'
import { type Assessment, carrierOf, isWithdrawal, recordFor } from '../survey/assess.ts'
import { picksAfter } from '../survey/desired.ts'
import { formatMarker, nonceOf } from '../survey/marker.ts'
import type { Survey } from '../survey/survey.ts'
import type { Parcel, SecretValues } from './secret-values.ts'

export interface Supplies {
  survey: Survey
  values: SecretValues
  folders: Pick<DeclaredState, 'folder'>
}

/** A request ready to go, and what to record if it succeeds. */
export interface Prepared {
  /** Absent where the resource already holds all that the step would send. */
  write?: Write
  record(result: Live | undefined): Partial<Binding>
}

export async function prepareCreate(
  supplies: Supplies,
  resource: Resource,
  { desired }: Assessment,
): Promise<Prepared> {
  const { survey } = supplies
  const parcels = await parcelsFor(supplies, resource.secrets)
  const spent = survey.bindings.get(resource.address)?.spent
  const used = parcels.find((parcel) => isSpent(parcel, [...survey.spent, ...(spent ?? [])]))
  if (used) {
    const name = secretArgument(used.field.address)
    throw new UserError(
      `${used.field.path} was sent before, and may be spent. Authorise again, then run \`driftwarden secret set ${name}\`.`,
    )
  }
  const sent = sentBy(parcels)
  const marker = formatMarker(survey.intents.get(resource.address)?.nonce ?? randomUUID(), sent)
  const spec = withSecrets(resource, desired, parcels)
  return {
    write: { op: 'create', kind: resource.kind.name, spec, marker, files: filesOf(supplies, resource) },
    record: (live) => ({
      ...holdings(sent, spentAfter(parcels, spent)),
      seal: live?.seal,
      folder: resource.folder?.hash,
    }),
  }
}

export async function prepareUpdate(
  supplies: Supplies,
  resource: Resource,
  live: Live,
  step: Step,
  assessment: Assessment,
): Promise<Prepared> {
  const { survey } = supplies
  const binding = survey.bindings.get(resource.address)
  const due = await parcelsFor(supplies, step.secrets)
  const needed = due.filter(
    (parcel) => assessment.overwritten.includes(parcel.field) || !isHeld(survey, binding, parcel),
  )
  const fields = new Set(
    [...step.differences, ...needed.map(({ field }) => field)].map(({ steps }) => String(steps[0])),
  )
  const folder = resource.folder && fields.has(String(resource.folder.steps[0])) ? resource.folder : undefined
  if (folder && (await holdsSameFiles(supplies, resource, binding, live))) fields.delete(String(folder.steps[0]))
  const carried = resource.secrets.filter(({ trait }) => trait.carriedBy && fields.has(trait.carriedBy))
  const parcels = [...needed, ...(await parcelsFor(supplies, carried))]

  const kept = Object.entries(binding?.sent ?? {}).filter(([path]) => !fields.has(carrierOf(resource, path) ?? ''))
  const sent = { ...Object.fromEntries(kept), ...sentBy([...due, ...parcels]) }
  const held = { ...holdings(sent, spentAfter(parcels, binding?.spent)), ...(folder && { folder: folder.hash }) }
  if (fields.size === 0) return { record: () => held }

  const marker = formatMarker(nonceOf(binding?.marker) ?? randomUUID(), sent)
  const spec = withSecrets(resource, keptAsFound(resource, assessment, step), parcels)
  const { differences } = step
  const resealed = assessment.overwritten.every((field) => step.secrets.includes(field))
  return {
    write: {
      op: 'update',
      kind: resource.kind.name,
      spec,
      marker,
      files: filesOf(supplies, resource),
      live,
      fields,
      differences,
    },
    record: (result) => ({
      ...held,
      picks: picksAfter(resource, binding, differences),
      ...(resealed && { seal: result?.seal }),
      ...(parcels.length > 0 && { trouble: undefined }),
    }),
  }
}

/** The declaration, except where a difference is ignored or is not this step's to mend. */
function keptAsFound(
  { kind, secrets, folder }: Resource,
  { desired, differences, ignored }: Assessment,
  step: Step,
): Fields {
  const unreadable = new Set([...secrets.map(({ path }) => path), folder?.path])
  return [...ignored, ...differences]
    .filter((difference) => !step.differences.includes(difference) && !unreadable.has(difference.path))
    .filter((difference) => !isWithdrawal(difference))
    .reduce((spec, { steps, live }) => withValue(kind.traits, spec, steps, live), desired)
}

/** The ledger may hold the hash of a checkout with mixed line endings, which only the stored files can account for. */
async function holdsSameFiles(
  supplies: Supplies,
  resource: Resource,
  binding: Binding | undefined,
  live: Live,
): Promise<boolean> {
  if (!binding?.folder || binding.seal !== live.seal) return false
  // Without them, an upload is the safe side.
  const uploaded = await supplies.folders.folder(resource.bundle, binding.folder).catch(() => undefined)
  return uploaded !== undefined && sameFiles(await filesOf(supplies, resource)(), uploaded)
}

/** A new generation need not mean new text for every field that the secret feeds. */
function isHeld(survey: Survey, binding: Binding | undefined, parcel: Parcel): boolean {
  if (parcel.field.trait.secret === 'once') return isSpent(parcel, binding?.spent)
  const record = recordFor(survey, parcel.field)
  const before = binding?.sent?.[parcel.field.path]
  const sameText = before?.fingerprint !== undefined && before.fingerprint === parcel.sent.fingerprint
  return sameText && record !== undefined && generationHeld(before, record, parcel.field.key) >= (record.resend ?? 0)
}

function isSpent({ field, sent }: Parcel, spent: readonly string[] = []): boolean {
  return field.trait.secret === 'once' && spent.includes(sent.fingerprint ?? '')
}

function spentAfter(parcels: readonly Parcel[], spent: readonly string[] = []): string[] {
  return [...spent, ...parcels.flatMap(({ field, sent }) => (field.trait.secret === 'once' && sent.fingerprint) || [])]
}

function holdings(sent: NonNullable<Binding['sent']>, spent: string[]): Pick<Binding, 'sent' | 'spent'> {
  return { sent: Object.keys(sent).length > 0 ? sent : undefined, spent: spent.length > 0 ? spent : undefined }
}

function parcelsFor({ survey, values }: Supplies, fields: Step['secrets']): Promise<Parcel[]> {
  return Promise.all(fields.map((field) => values.parcelFor(field, recordFor(survey, field))))
}

function sentBy(parcels: readonly Parcel[]): NonNullable<Binding['sent']> {
  return Object.fromEntries(parcels.map(({ field, sent }) => [field.path, sent]))
}

function withSecrets({ kind }: Resource, spec: Fields, parcels: readonly Parcel[]): Fields {
  return parcels.reduce((filled, { field, value }) => withValue(kind.traits, filled, field.steps, value), spec)
}

function filesOf({ folders }: Supplies, { bundle, folder }: Resource): () => Promise<FolderFile[]> {
  return async () => (folder ? folders.folder(bundle, folder.hash) : [])
}
