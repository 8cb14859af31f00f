import { randomUUID } from 'node:crypto'
import type { Address } from '../core/address.ts'
import { canonicalJson } from '../core/data.ts'
import {
  type DriftEvent,
  type FindingEvent,
  isFindingEvent,
  type Outcome,
  type OutcomeEvent,
  type Resolution,
} from '../core/event.ts'
import type { FindingType } from '../core/finding.ts'
import { type Finding, type FindingDraft, isAtLeast, type Severity } from '../core/finding.ts'
import type { Run } from '../core/run.ts'
import { endFailedRotation, noteFailedRotation } from './failed-rotations.ts'
import type { OutboxEntry, Page, PageName, Rename } from './page.ts'

export const SERVICE_ACTOR = 'driftwarden'

type Author = Pick<Run, 'clock' | 'actor' | 'trace'>
type Audience = Pick<OutboxEntry, 'reach' | 'quiet'>

export interface AlertNote {
  /** What a new alert ends with. */
  text?: string
  /** The versions that `text` has no count for yet. */
  uncounted?: number[]
  /** Puts that count into the message of an earlier alert, which has not gone out. */
  amend?(message: string, uncounted: readonly number[]): string
}

/** Writes findings and their events into one draft, so that neither is ever saved without the other. */
export class Journal {
  readonly #run: Author
  readonly #name: PageName
  readonly #draft: Page
  readonly #earlier: number

  constructor(run: Author, name: PageName, draft: Page) {
    this.#run = run
    this.#name = name
    this.#draft = draft
    this.#earlier = draft.outbox.length
  }

  /** Opens and updates what was observed, and resolves the findings that were looked for and not seen. */
  observe(
    drafts: readonly FindingDraft[],
    lookedFor: (finding: Finding) => boolean,
    resolutionOf?: (finding: Finding) => Resolution | undefined,
  ): void {
    const { findings } = this.#draft
    const seen = merged(drafts)
    for (const [key, { finding, ...audience }] of findings) {
      if (seen.has(key) || !lookedFor(finding)) continue
      findings.delete(key)
      this.#announce('driftwarden.finding.resolved', { ...finding, resolution: resolutionOf?.(finding) }, audience)
    }
    for (const [key, { quiet: isQuiet, ...draft }] of seen) {
      const open = findings.get(key)
      const { id = randomUUID(), first_seen = this.#run.clock.now().toISOString() } = open?.finding ?? {}
      const finding = { id, ...draft, first_seen }
      // Whoever has heard of it hears the rest.
      const quiet = open && !open.quiet ? undefined : isQuiet
      if (open && open.quiet === quiet && canonicalJson(open.finding) === canonicalJson(finding)) continue
      const audience = { reach: higher(finding.severity, open?.reach ?? 'info'), ...(quiet && { quiet }) }
      findings.set(key, { finding, ...audience })
      this.#announce(open ? 'driftwarden.finding.changed' : 'driftwarden.finding.opened', finding, audience)
    }
  }

  /** Announces what was over by the time that it was found. It is never open, so it may stand beside one that is. */
  reverted(draft: FindingDraft): void {
    const finding = { id: randomUUID(), ...draft, first_seen: this.#run.clock.now().toISOString() }
    this.#announce('driftwarden.finding.opened', finding, { reach: finding.severity })
    this.#announce('driftwarden.finding.resolved', { ...finding, resolution: 'reverted' }, { reach: finding.severity })
  }

  /**
   * Ends the `high` alerts that this journal has raised with a note for their address. The finding stays as it is, so a
   * note may hold what moves by itself, such as a count.
   */
  annotate(notes: ReadonlyMap<Address, AlertNote>): void {
    const { outbox } = this.#draft
    for (const [index, entry] of notes.size > 0 ? outbox.entries() : []) {
      const { event, uncounted } = entry
      const note = notes.get(event.subject)
      if (!note || !isFindingEvent(event) || event.type === 'driftwarden.finding.resolved') continue
      const isNew = index >= this.#earlier && isAtLeast(event.data.severity, 'high')
      const { message } = event.data
      const amended = uncounted && !entry.inHistory ? note.amend?.(message, uncounted) : undefined
      const text = isNew && note.text ? `${message} ${note.text}` : amended
      if (text === undefined) continue
      const noted = { ...event, data: { ...event.data, message: text } }
      outbox[index] = { ...entry, event: noted, uncounted: isNew ? note.uncounted : undefined }
    }
  }

  report(type: OutcomeEvent['type'], outcome: Omit<Outcome, 'actor'>): void {
    const data = { ...outcome, actor: this.#run.actor }
    this.#post({ ...this.#envelope(outcome.address), type, data }, { reach: outcome.severity })
    if (type === 'driftwarden.rotation.failed') noteFailedRotation(this.#draft, outcome)
    if (type === 'driftwarden.rotation.completed') endFailedRotation(this.#draft, outcome.address)
  }

  audit(action: string, address: string, message: string): void {
    this.report('driftwarden.audit', { action, address, message, bundle: null, severity: 'info' })
  }

  renamed(renames: readonly Omit<Rename, 'at'>[]): void {
    if (renames.length === 0) return
    const at = this.#run.clock.now().toISOString()
    this.#draft.renames = [...(this.#draft.renames ?? []), ...renames.map((rename) => ({ ...rename, at }))]
    for (const { from, to } of renames) this.audit('rename', to, `It was ${from}.`)
  }

  #announce(type: FindingEvent['type'], finding: FindingEvent['data'], audience: Audience): void {
    this.#post({ ...this.#envelope(finding.address), type, data: finding }, audience)
  }

  #post(event: DriftEvent, audience: Audience): void {
    this.#draft.outbox.push({ event, ...audience, delivered: [] })
  }

  #envelope(subject: string): Omit<DriftEvent, 'type' | 'data'> {
    return {
      specversion: '1.0',
      id: randomUUID(),
      source: `/driftwarden/${this.#name}`,
      subject,
      time: this.#run.clock.now().toISOString(),
      datacontenttype: 'application/json',
      correlationid: this.#run.trace,
    }
  }
}

/** An address has at most one finding of each type. */
function merged(drafts: readonly FindingDraft[]): Map<string, FindingDraft> {
  const byKey = new Map<string, FindingDraft>()
  for (const next of drafts) {
    const key = findingKey(next.address, next.type)
    const first = byKey.get(key)
    byKey.set(
      key,
      first
        ? {
            ...first,
            quiet: first.quiet && next.quiet,
            severity: higher(first.severity, next.severity),
            message: `${first.message} ${next.message}`,
          }
        : next,
    )
  }
  return byKey
}

function higher(a: Severity, b: Severity): Severity {
  return isAtLeast(a, b) ? a : b
}

export function openFindings(page: Page): Finding[] {
  return [...page.findings.values()].map(({ finding }) => finding)
}

/** Where a page keeps the one finding that an address can have of a type. */
export function findingKey(address: Address, type: FindingType): string {
  return `${address} ${type}`
}
