import { randomUUID } from 'node:crypto'
import * as z from 'zod'
import { InvalidFiles, UserError } from '../../core/errors.ts'
import { DEFAULT_TIMEOUT_MS } from '../../core/http.ts'
import { inParallel } from '../../core/parallel.ts'
import type { Bucket } from '../../core/runtime.ts'
import { isStateUrl } from '../../core/shared-state.ts'
import { plural } from '../../core/text.ts'
import { checkConfig } from '../../declared/check/config.ts'
import { storeFolders } from '../../declared/stored/folder.ts'
import { KEYS } from '../../declared/stored/format.ts'
import { isBlank } from '../../declared/stored/revision.ts'
import type { Project } from '../../declared/working-tree.ts'
import { audit } from '../../engine/audit.ts'
import type { Engine } from '../../engine/engine.ts'
import { copyOlderByAddress } from '../../ledger/history.ts'
import { withLease } from '../../ledger/lease.ts'
import { type Pause, SERVICE_PAGE } from '../../ledger/page.ts'
import { encode, readStored } from '../../ledger/stored-json.ts'
import { mergePage } from './migrate-pages.ts'
import { SecretCopier, type SecretWithVersions } from './migrate-secrets.ts'
import { pushConfig } from './push.ts'

/** In both buckets, with one id, so that a second run can tell its own half-made copy from someone else's state. */
const MARKER = 'migration.json'
const markerSchema = z.object({ id: z.string(), done: z.boolean() })
const PAUSE_REASON = 'A migration is under way. If it stopped, run `driftwarden migrate` again.'

export interface Migration {
  local: Engine
  readSecrets(): Promise<SecretWithVersions[]>
  /** On the new place: a stack, or the bucket that `state:` names. */
  stack: Engine
  /** The stack's name, or the bucket's URL. */
  name: string
  project: Project
}

export interface Migrated {
  /** An earlier run had finished, so nothing was copied. */
  already: boolean
  bindings: number
  secrets: number
  /** Secrets for which the stack's own value was kept. */
  kept: string[]
}

/** Moves a local project into a stack or a shared bucket. Every step can be repeated, and nothing local is deleted. */
export async function migrate(migration: Migration): Promise<Migrated> {
  const { local, stack, name, project } = migration
  const { migratedTo = name } = await local.ledger.read(SERVICE_PAGE)
  if (migratedTo !== name) throw new UserError(`this project has moved to ${describe(migratedTo)}: use that one`)
  const [ours, theirs] = await Promise.all([local, stack].map(({ bucket }) => readStored(bucket, MARKER, markerSchema)))
  const isOurs = theirs !== undefined && theirs.value.id === ours?.value.id
  if (isOurs && theirs.value.done) {
    await setPause(stack, false)
    return { already: true, bindings: 0, secrets: 0, kept: [] }
  }
  await checkFiles(migration)
  await local.ledger.readAllOrThrow()
  if (!isOurs) await checkUnused(migration)

  const id = ours?.value.id ?? randomUUID()
  for (const { bucket } of [local, stack]) await overwrite(bucket, MARKER, encode({ id, done: false }))
  await setPause(stack, true)
  // What takes longest, and is likeliest to be refused, goes while the local copy still works.
  const secrets = new SecretCopier(stack.secrets)
  await secrets.copy(await migration.readSecrets())

  await stopWriting(local, name)
  await secrets.copy(await migration.readSecrets())
  await copyHistory(local.bucket, stack.bucket)
  const pages = await local.ledger.readAllOrThrow()
  await inParallel([...pages], ([page, contents]) => stack.ledger.update(page, (draft) => mergePage(draft, contents)))
  await copyAppliedStates(migration)
  if (!isStateUrl(name)) await publish(stack, project)

  const bindings = [...pages.values()].reduce((sum, page) => sum + page.bindings.size, 0)
  await audit(stack, 'migrate', name, `Took over ${plural(bindings, 'binding')} from a local project.`)
  await overwrite(stack.bucket, MARKER, encode({ id, done: true }))
  await setPause(stack, false)
  return { already: false, bindings, secrets: secrets.count, kept: [...secrets.kept] }
}

async function checkFiles({ local, name, project }: Migration): Promise<void> {
  const { problems: unfit = [] } = checkConfig(project.configEntry, local.catalog, { forStack: !isStateUrl(name) })
  const problems = [...unfit, ...[...(await local.declared.load()).broken.values()].flat()]
  if (problems.length > 0) throw new InvalidFiles(problems)
}

async function checkUnused({ stack, name }: Migration): Promise<void> {
  const pages = [...(await stack.ledger.readAllOrThrow()).values()]
  const [address] = pages.flatMap(({ bindings, intents, secrets }) => [
    ...bindings.keys(),
    ...intents.keys(),
    ...secrets.keys(),
  ])
  if (address === undefined) return
  const advice = isStateUrl(name) ? 'choose another prefix' : 'deploy a new stage, and migrate to that'
  throw new UserError(`${describe(name)} already manages ${address}, and two ledgers cannot be merged: ${advice}`)
}

function describe(place: string): string {
  return isStateUrl(place) ? place : `the stack ${place}`
}

/** The stack's functions must not act on half a ledger. */
async function setPause({ ledger, actor, clock }: Engine, paused: boolean): Promise<void> {
  const pause: Pause = { actor, at: clock.now().toISOString(), reason: PAUSE_REASON }
  await ledger.update(SERVICE_PAGE, (draft) => {
    draft.pauses = [...draft.pauses.filter(({ reason }) => reason !== PAUSE_REASON), ...(paused ? [pause] : [])]
  })
}

/** Before the ledger is read, or a `serve` that is still running could write what the stack never gets. */
async function stopWriting(local: Engine, migratedTo: string): Promise<void> {
  await local.ledger.update(SERVICE_PAGE, (draft) => {
    draft.migratedTo = migratedTo
  })
  const leases = (await local.bucket.list('leases/')).map(({ key }) => key.replace(/^leases\/|\.json$/g, ''))
  await inParallel(leases, (name) => withLease(local, { name, requestMs: DEFAULT_TIMEOUT_MS }, async () => undefined))
}

async function copyHistory(from: Bucket, to: Bucket): Promise<void> {
  // Or one side's note that every event has its copy by address would be taken to speak for the other's.
  for (const bucket of [from, to]) await copyOlderByAddress(bucket)
  await inParallel(await from.list('history/'), async ({ key }) => {
    const volume = await from.get(key)
    if (typeof volume === 'object') await to.put(key, volume.body, null)
  })
}

/** While another tool's file has an edit that is not applied, only the last good revision says what was. */
async function copyAppliedStates({ local, stack }: Migration): Promise<void> {
  const { external } = await local.declared.load()
  await inParallel([...external.keys()].map(KEYS.acceptedBundle), async (key) => {
    const accepted = await local.bucket.get(key)
    if (typeof accepted === 'object') await overwrite(stack.bucket, key, accepted.body)
  })
}

/** The config goes last: it starts a scan, which would take every binding without a declaration for an orphan. */
async function publish(stack: Engine, project: Project): Promise<void> {
  for (const [name, { revision, folders }] of project.bundles) {
    await storeFolders(stack.bucket, name, folders)
    if (!isBlank(revision)) await overwrite(stack.bucket, KEYS.bundle(name), revision.body)
  }
  await pushConfig(stack, project)
}

async function overwrite(bucket: Bucket, key: string, body: Uint8Array): Promise<void> {
  const old = await bucket.get(key)
  if ((await bucket.put(key, body, typeof old === 'object' ? old.etag : null)) !== 'conflict') return
  throw new UserError(`someone else has just written ${key}: run \`driftwarden migrate\` again`)
}
