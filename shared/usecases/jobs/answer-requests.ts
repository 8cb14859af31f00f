import { parseAddress } from '../../core/address.ts'
import { roughly } from '../../core/duration.ts'
import type { OutcomeEvent } from '../../core/event.ts'
import type { Severity } from '../../core/finding.ts'
import { sentence } from '../../core/text.ts'
import { alertAbout, type Engine, servicePage } from '../../engine/engine.ts'
import { pauseOn } from '../../ledger/controls.ts'
import { DamagedPage } from '../../ledger/damage.ts'
import { Journal } from '../../ledger/journal.ts'
import type { Page, PageName, Pause, WorkRequest } from '../../ledger/page.ts'
import { hasWaitedTooLong, isAboutTarget, isDue, LONGEST_WAIT, withWait } from '../../ledger/requests.ts'

/** What came of one try at a request. Each `message` is whole sentences, and safe to show. */
export type Answer =
  /** It has ended, and the work's own events have said how. */
  | { outcome: 'reported' }
  /** It has ended, and nothing has said so yet. `bundle` routes the alert of a reconcile. */
  | { outcome: 'done' | 'failed'; message: string; bundle?: string }
  /** It was tried, and a later try may do better. */
  | { outcome: 'waiting'; message: string }
  /** It was not tried. */
  | { outcome: 'paused'; message: string }

/** Makes one try, as the person who asked. It must be safe to repeat, and may throw. */
export type TryRequest = (engine: Engine, request: WorkRequest) => Promise<Answer>

type Report = [OutcomeEvent['type'], Severity]

const REPORTS: Record<WorkRequest['action'], Record<'done' | 'failed' | 'waiting', Report>> = {
  reconcile: {
    done: ['driftwarden.reconcile.applied', 'info'],
    failed: ['driftwarden.reconcile.failed', 'high'],
    waiting: ['driftwarden.audit', 'info'],
  },
  rotate: {
    done: ['driftwarden.rotation.completed', 'info'],
    failed: ['driftwarden.rotation.failed', 'high'],
    waiting: ['driftwarden.audit', 'info'],
  },
  // It changes nothing, so nobody is alerted.
  investigate: {
    done: ['driftwarden.audit', 'info'],
    failed: ['driftwarden.audit', 'low'],
    waiting: ['driftwarden.audit', 'info'],
  },
  // While a revocation waits, the leaked value works.
  revoke: {
    done: ['driftwarden.rotation.completed', 'low'],
    failed: ['driftwarden.rotation.failed', 'critical'],
    waiting: ['driftwarden.rotation.failed', 'critical'],
  },
}

/**
 * Tries each request of these pages that is due, revocations first. This is the only code that takes a request off a
 * page, and it does so in one write with the event that tells how it ended. One that throws waits for another try, and
 * holds up no other. Resolves to what was thrown, for the job to fail with once the rest of its work is done.
 */
export async function answerRequests(
  engine: Engine,
  pages: readonly PageName[],
  tryRequest: TryRequest,
): Promise<unknown[]> {
  const errors: unknown[] = []
  const due: { page: PageName; request: WorkRequest }[] = []
  for (const page of pages) {
    const found = await engine.ledger.read(page).catch((error: unknown) => {
      // Damage has a finding of its own, and failing the job would not mend it.
      if (!(error instanceof DamagedPage)) errors.push(error)
    })
    for (const request of found?.requests ?? []) if (isDue(request, engine.clock.now())) due.push({ page, request })
  }
  due.sort((a, b) => Number(b.request.action === 'revoke') - Number(a.request.action === 'revoke'))

  for (const { page, request } of due) {
    if (engine.shouldStop()) break
    const asker = { ...engine, actor: request.actor, trace: request.trace ?? engine.trace }
    const answer = await answerTo(asker, request, tryRequest).catch((error: unknown): Answer => {
      errors.push(error)
      return { outcome: 'waiting', message: sentence(engine.redactor.explain(error)) }
    })
    // A try that was cut short does not count. The job is queued again, and goes on with it.
    if (answer.outcome === 'waiting' && engine.shouldStop()) break
    await record(asker, page, request, answer).catch((error: unknown) => errors.push(error))
  }
  return errors
}

export function hasAnsweredOne(before: Page, after: Page): boolean {
  return before.requests.some(({ id }) => !after.requests.some((request) => request.id === id))
}

async function answerTo(engine: Engine, request: WorkRequest, tryRequest: TryRequest): Promise<Answer> {
  if (hasWaitedTooLong(request, engine.clock.now())) {
    const message = `It was given up after waiting for ${roughly(LONGEST_WAIT)}, so ask again once this is put right: ${request.waiting?.reason}`
    return { outcome: 'failed', message }
  }
  const pause = await laterPause(engine, request)
  if (!pause) return tryRequest(engine, request)
  const message = `${pause.actor} paused ${pause.target ?? 'everything'} after it was asked for. It goes on once that is resumed.`
  return { outcome: 'paused', message }
}

/** Whoever asks during a pause overrides it. Whoever pauses afterwards, perhaps to edit by hand, overrides them. */
async function laterPause(engine: Engine, { action, address, at }: WorkRequest): Promise<Pause | undefined> {
  if (action === 'revoke' || action === 'investigate') return undefined
  const pause = pauseOn(await servicePage(engine), action === 'reconcile' ? parseAddress(address).scope : undefined)
  return pause && pause.at > at ? pause : undefined
}

async function record(engine: Engine, name: PageName, { id }: WorkRequest, answer: Answer): Promise<void> {
  const page = await engine.ledger.update(name, (draft) => {
    const request = draft.requests.find((other) => other.id === id)
    // Another worker has answered it, or the same was asked again and will be answered.
    if (!request) return
    const { action, address } = request
    const report = ([type, severity]: Report, message: string, bundle?: string): void => {
      const about = { address, action, bundle: isAboutTarget(request) ? (bundle ?? null) : parseAddress(address).scope }
      new Journal(engine, name, draft).report(type, { ...about, severity, message })
    }
    if (answer.outcome === 'waiting' || answer.outcome === 'paused') {
      const next = withWait(request, answer.message, answer.outcome === 'waiting', engine.clock.now())
      draft.requests = draft.requests.map((other) => (other === request ? next : other))
      if (next.waiting?.reason !== request.waiting?.reason)
        report(REPORTS[action].waiting, `The request to ${action} it waits, and will be tried again: ${answer.message}`)
    } else {
      draft.requests = draft.requests.filter((other) => other !== request)
      if (answer.outcome !== 'reported') report(REPORTS[action][answer.outcome], answer.message, answer.bundle)
    }
  })
  await alertAbout(engine, page)
}
