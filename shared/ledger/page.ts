import * as z from 'zod'
import { type Fields, omit, sameData } from '../core/data.ts'
import { eventSchema } from '../core/event.ts'
import { findingSchema, SEVERITIES } from '../core/finding.ts'
import { Table } from '../core/table.ts'
import {
  type Attempts,
  attemptsSchema,
  type Binding,
  bindingSchema,
  type CreateIntent,
  intentSchema,
} from './binding.ts'
import { type Comparison, comparisonSchema } from './comparisons.ts'
import { quarantineSchema } from './quarantine.ts'
import { type SecretRecord, secretRecordSchema } from './secret-record.ts'

/** The ledger has a page for each target, one for each bundle's secrets, and one for the service as a whole. */
export type PageName = `targets/${string}` | `bundles/${string}` | 'service'

export const targetPage = (target: string): PageName => `targets/${target}`
export const bundlePage = (bundle: string): PageName => `bundles/${bundle}`
export const SERVICE_PAGE = 'service'

const byAddress = <T extends z.ZodType>(entry: T): z.ZodRecord<z.ZodString, T> => z.record(z.string(), entry)
const signed = z.object({ actor: z.string(), at: z.string() })

const outboxEntrySchema = z.object({
  event: eventSchema,
  /** The highest severity that its finding has had: whoever heard that it opened must hear that it resolved. */
  reach: z.enum(SEVERITIES),
  /** The destinations that have taken it. */
  delivered: z.array(z.string()),
  inHistory: z.literal(true).optional(),
  /** Its finding has been quiet since it opened, so it is not for people. */
  quiet: z.literal(true).optional(),
  /** By destination: why it was refused for good. It is not sent there again until someone redrives it. */
  refused: z.record(z.string(), z.string()).optional(),
  /** The versions whose sessions its message is to count, once the heal that it called for is done. */
  uncounted: z.array(z.number()).optional(),
  /** Later events may have overtaken it. */
  redriven: z.literal(true).optional(),
})
export type OutboxEntry = z.infer<typeof outboxEntrySchema>

/** Work that a person asked for through the API, saved before it is queued, and kept until it has an outcome. */
const requestSchema = signed.extend({
  id: z.string(),
  action: z.enum(['reconcile', 'rotate', 'revoke', 'investigate']),
  address: z.string(),
  reason: z.string().optional(),
  /** The secret's generation when it was asked for. */
  generation: z.number().optional(),
  /** The secret's lineage, by which it is found after a rename. */
  lineage: z.string().optional(),
  /** The correlation id that whoever asked was given. */
  trace: z.string().optional(),
  /** Why it could not be done yet. `count` tries have come to nothing since `since`, the last of them `at`. */
  waiting: z.object({ reason: z.string(), since: z.string(), count: z.number(), at: z.string() }).optional(),
})
export type WorkRequest = z.infer<typeof requestSchema>

const pauseSchema = signed.extend({ target: z.string().optional(), reason: z.string().optional() })
export type Pause = z.infer<typeof pauseSchema>

const silenceSchema = signed.extend({ address: z.string(), until: z.string(), reason: z.string() })
export type Silence = z.infer<typeof silenceSchema>

const renameSchema = z.object({ from: z.string(), to: z.string(), at: z.string() })
export type Rename = z.infer<typeof renameSchema>

export const pageSchema = z.object({
  /** Ids of the latest writes, by which a writer knows that its own landed although it was told `conflict`. */
  writes: z.array(z.string()),
  bindings: byAddress(bindingSchema),
  intents: byAddress(intentSchema),
  attempts: byAddress(attemptsSchema),
  /** Fingerprints of the send-once values that orphans have had. They outlive the bindings. */
  spent: z.array(z.string()).optional(),
  secrets: byAddress(secretRecordSchema),
  /** Keyed by address and type. */
  findings: z.record(
    z.string(),
    outboxEntrySchema.pick({ reach: true, quiet: true }).extend({ finding: findingSchema }),
  ),
  outbox: z.array(outboxEntrySchema),
  /** By destination: its `AlertGroups` for the events of this page. */
  alertGroups: z.record(z.string(), z.record(z.string(), z.array(z.string()))).optional(),
  /** The secrets whose `rotation.failed` nothing has ended yet, each with the action that failed. */
  failedRotations: byAddress(z.string()).optional(),
  requests: z.array(requestSchema),
  pauses: z.array(pauseSchema),
  silences: z.array(silenceSchema),
  comparisons: byAddress(comparisonSchema).optional(),
  /** When `comparisons` last changed, in milliseconds. It rises with each change, whatever the clock says. */
  revision: z.number().optional(),
  /** When the last full read began, of those that were no scan. A scan's is in its status. */
  readAt: z.string().optional(),
  /** By which the history of an address goes on under its former ones. */
  renames: z.array(renameSchema).optional(),
  /** By target: the workspace that its replies named when it was first read. */
  workspaces: z.record(z.string(), z.string()).optional(),
  quarantines: z.array(quarantineSchema).optional(),
  /** By target: why `contain` last failed, so that it is said once. */
  uncontained: z.record(z.string(), z.string()).optional(),
  /** The stack that took this project over. */
  migratedTo: z.string().optional(),
})
/** A page as JSON has it. */
export type PlainPage = z.infer<typeof pageSchema>

export type OpenFinding = PlainPage['findings'][string]

/** The sections that grow with the estate. */
export const TABLES = ['bindings', 'intents', 'attempts', 'secrets', 'findings', 'comparisons'] as const
export const LISTS = ['outbox', 'renames', 'spent'] as const

export type Page = Omit<PlainPage, (typeof TABLES)[number]> & {
  bindings: Table<Binding>
  intents: Table<CreateIntent>
  attempts: Table<Attempts>
  secrets: Table<SecretRecord>
  findings: Table<OpenFinding>
  comparisons: Table<Comparison>
}

type Tables = Pick<Page, (typeof TABLES)[number]>

function tablesOf(make: (section: keyof Tables) => Table<unknown>): Tables {
  return Object.fromEntries(TABLES.map((section) => [section, make(section)])) as Tables
}

/** What is left out is empty. */
export function pageFrom(plain: Partial<PlainPage>): Page {
  const tables = tablesOf((section) => Table.ofLayers([new Map(Object.entries(plain[section] ?? {}))]))
  return { writes: [], outbox: [], requests: [], pauses: [], silences: [], ...plain, ...tables }
}

export function plainPage(page: Page): PlainPage {
  const tables = Object.fromEntries(TABLES.map((section) => [section, page[section].toJSON()]))
  return { ...page, ...(tables as Pick<Required<PlainPage>, keyof Tables>) }
}

export function emptyPage(): Page {
  return pageFrom({})
}

/** A copy whose sections may be changed. Their entries are shared, so they are replaced and never edited. */
export function draftOf(page: Page): Page {
  return {
    ...page,
    ...tablesOf((section) => page[section].copy()),
    outbox: [...page.outbox],
    requests: [...page.requests],
    pauses: [...page.pauses],
    silences: [...page.silences],
  }
}

export function isSamePage(page: Page, earlier: Page): boolean {
  const rest = (one: Page): Fields => omit(one, TABLES)
  return (
    sameData(rest(page), rest(earlier)) && TABLES.every((section) => changedIn(section, page, earlier).length === 0)
  )
}

/** The page with only those entries of its tables and its outbox that are new or changed. */
export function newsOn(page: Page, earlier: Page): Page {
  const news = (section: keyof Tables): Table<unknown> =>
    Table.ofLayers([new Map(changedIn(section, page, earlier).map((key) => [key, page[section].get(key) ?? null]))])
  return { ...page, ...tablesOf(news), outbox: page.outbox.slice(lengthIfKept(page.outbox, earlier.outbox)) }
}

/** The length of `earlier` if a list has only been added to since, and otherwise 0. */
export function lengthIfKept(list: readonly unknown[], earlier: readonly unknown[]): number {
  return earlier.every((entry, index) => entry === list[index]) ? earlier.length : 0
}

function changedIn(section: keyof Tables, page: Page, earlier: Page): string[] {
  const table: Table<unknown> = page[section]
  return table.changedSince(earlier[section])
}
