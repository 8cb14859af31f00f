import type { AccessTokens } from '../core/access-tokens.ts'
import type { Catalog } from '../core/catalog.ts'
import type { Config, DeclaredReader, DesiredState, Target } from '../core/desired-state.ts'
import { UserError } from '../core/errors.ts'
import type { Fetch } from '../core/http.ts'
import { memoisedLast } from '../core/memo.ts'
import type { LeaseHooks } from '../core/platform.ts'
import type { Job } from '../core/runtime.ts'
import { EVERY_SCOPE } from '../core/runtime.ts'
import { isStateUrl } from '../core/shared-state.ts'
import { suggest } from '../declared/nearest.ts'
import { DamagedPage, onlyDamage } from '../ledger/damage.ts'
import { SERVICE_ACTOR } from '../ledger/journal.ts'
import type { Edit, LedgerRun } from '../ledger/ledger.ts'
import { bundlePage, type Page, SERVICE_PAGE } from '../ledger/page.ts'
import type { SecretRecords } from '../ledger/secret-record.ts'
import { standInFor } from '../ledger/service-stand-in.ts'

export { SERVICE_ACTOR }

/** All that a use case may touch. */
export interface Engine extends LedgerRun {
  catalog: Catalog
  declared: DeclaredReader
  /** For issuers, destinations and `verify`: timed, size-limited and never redirected. */
  fetch: Fetch
  /** The same, trusting these PEM certificates too. */
  fetchTrusting(ca: string | undefined): Fetch
  /** For one target: the same, paced to its limits, and trusting its CA. */
  transport(target: Target, lease?: LeaseHooks): Fetch
  accessTokens: AccessTokens
  /** The variables that `{ env }` may name. A deployed function has none. */
  env: Readonly<Record<string, string | undefined>>
  /** Where this installation serves its dashboard, if it does. `http.url` overrides it. */
  dashboardUrl?: string
  /** Set while a command acts for the person who ran it, whose session may then be used. */
  signedIn?: boolean
  /** Called when a full scan has saved its result. A part of one, or a webhook's direct read, does not count. */
  onScanned?(): void
}

export function asPerson(engine: Engine): Engine {
  return { ...engine, signedIn: true }
}

/** The engine as a queued job has it: under the job's correlation id, and with nobody's session. */
export function forJob(engine: Engine, { trace, type, scope }: Job): Engine {
  return { ...engine, trace, actor: SERVICE_ACTOR, signedIn: false, log: engine.log.child({ job: type, scope }) }
}

export function enqueue(engine: Engine, type: Job['type'], scopes: Iterable<string>): Promise<void> {
  return engine.queue.send([...new Set(scopes)].map((scope) => ({ type, scope, trace: engine.trace })))
}

/** Lambda drops a chain of messages at about 16, and the work that follows a job adds a few. */
const MAX_HOPS = 8

/** Queues a job again that has got somewhere, and has run out of time. After a few hops the schedule takes the rest. */
export async function goOn({ queue }: Engine, job: Job): Promise<void> {
  const { hops = 0 } = job
  if (hops < MAX_HOPS) await queue.send([{ ...job, hops: hops + 1 }])
}

/** The service's page or, if that is damaged, a stand-in on which everything is paused. It writes nothing. */
export async function readService(engine: Engine): Promise<Page> {
  const page = await engine.ledger.read(SERVICE_PAGE).catch(onlyDamage)
  return page instanceof DamagedPage ? standInFor(engine, page) : page
}

/** Edits the service's page. A damaged one is first copied, and replaced by its stand-in. */
export async function updateService(engine: Engine, edit: Edit): Promise<Page> {
  const { ledger } = engine
  const page = await ledger.update(SERVICE_PAGE, edit).catch(onlyDamage)
  if (!(page instanceof DamagedPage)) return page
  await ledger.replace(page, await standInFor(engine, page))
  return ledger.update(SERVICE_PAGE, edit)
}

/** The pauses and silences. It throws once the project has moved, since two ledgers would undo each other. */
export async function servicePage(engine: Engine): Promise<Page> {
  const page = await readService(engine)
  if (page.migratedTo === undefined) return page
  if (isStateUrl(page.migratedTo))
    throw new UserError(`this project has moved: add \`state: ${page.migratedTo}\` to driftwarden.yaml`)
  throw new UserError(
    `this project has moved to the stack ${page.migratedTo}: add \`--stack ${page.migratedTo}\`, or \`stack:\` in driftwarden.yaml`,
  )
}

export async function assertNotMigrated(engine: Engine): Promise<void> {
  await servicePage(engine)
}

const lastRecords = memoisedLast<SecretRecords>()

/**
 * Those of each configured bundle, and of any `former` ones. A damaged page gives none, so that other bundles go on.
 * `readTarget` and `readConsumers` then conclude nothing from their absence, and no write to that page succeeds.
 */
export async function readSecretRecords(
  { ledger }: Engine,
  { config }: DesiredState,
  former: readonly string[] = [],
): Promise<SecretRecords> {
  const pages = await Promise.all(
    [...new Set([...config.bundles.keys(), ...former])].map((bundle) =>
      ledger.read(bundlePage(bundle)).catch(onlyDamage),
    ),
  )
  const tables = pages.flatMap((page) => (page instanceof DamagedPage ? [] : [page.secrets]))
  const layers = tables.flatMap((table) => table.layers)
  return lastRecords(ledger, layers, () => new Map(tables.flatMap((table) => [...table])))
}

/**
 * The bundles whose secrets are to be tended: the one that is named, or else all, bar those with a damaged page.
 * Those that are no longer configured count, since what they issued may still work.
 */
export async function bundlesOnRecord({ ledger }: Engine, { bundles }: Config, only?: string): Promise<string[]> {
  if (only !== undefined)
    return (await ledger.read(bundlePage(only)).catch(onlyDamage)) instanceof DamagedPage ? [] : [only]
  const prefix = bundlePage('')
  const { sound, damaged } = await ledger.pages(prefix)
  const names = new Set([...bundles.keys(), ...[...sound.keys()].map((name) => name.slice(prefix.length))])
  return [...names].filter((bundle) => !damaged.some(({ page }) => page === bundlePage(bundle)))
}

export function targetNamed({ targets }: Config, name: string): Target {
  const target = targets.get(name)
  if (!target) throw new UserError(`there is no target ${name}: ${suggest(name, [...targets.keys()])}`)
  return target
}

/** The targets that a bundle may use or, with none given, all of them. */
export function targetsOf({ targets, bundles }: Config, bundle: string | undefined): Target[] {
  const granted = bundle === undefined ? undefined : bundles.get(bundle)?.targets
  return [...targets.values()].filter(({ name }) => granted?.includes(name) ?? true)
}

export function assertBundleExists({ bundles }: Config, name: string | undefined): void {
  if (name !== undefined && !bundles.has(name))
    throw new UserError(`there is no bundle ${name}: ${suggest(name, [...bundles.keys()])}`)
}

export async function alertAbout(engine: Engine, page: Page): Promise<void> {
  if (page.outbox.some(({ inHistory }) => !inHistory)) await enqueue(engine, 'notify', [EVERY_SCOPE])
}
