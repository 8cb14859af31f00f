import { groupBy, own, withKey } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { Kind } from '../../core/kind.ts'
import { inParallel } from '../../core/parallel.ts'
import type { Session } from '../../core/session.ts'
import { plural, sentence, someOf } from '../../core/text.ts'
import { widensAccess } from '../../drift/significance.ts'
import { pauseOn } from '../../ledger/controls.ts'
import { Journal } from '../../ledger/journal.ts'
import { LeaseLost } from '../../ledger/lease.ts'
import { type Page, SERVICE_PAGE } from '../../ledger/page.ts'
import { isSameFailure } from '../../ledger/retry.ts'
import { declaredOn } from '../../reconcile/observe/declarations.ts'
import { readVersions, type Version } from '../../reconcile/observe/versions.ts'
import { alertAbout, type Engine, servicePage, updateService } from '../engine.ts'
import { MAX_ACTIVE } from './enforce.ts'
import { againstDeclaration } from './investigate.ts'
import { announce, type Report } from './quarantine-record.ts'
import { type Known, readerFor, type Subject, subjectOf } from './subject.ts'

/** In `observe` mode the owner's own apply looks foreign at first, so nothing is contained there. */
export function isContained({ kind, policy }: Resource): boolean {
  return policy.contain === true && policy.mode !== 'observe' && kind.sessions !== undefined
}

/**
 * `contain: true`. Interrupts each session that is led by a version which is known to be foreign, and which widened
 * access. A failure is reported once, and holds up no scan. With `only`, no other session is looked at.
 */
export async function contain(
  engine: Engine,
  connection: () => Promise<unknown>,
  known: Known,
  only?: Session,
): Promise<void> {
  const { target, bindings } = known
  const subjects = declaredOn(known)
    .withContain()
    .flatMap((resource) => {
      const binding = isContained(resource) && bindings.get(resource.address)
      // One that is only matched by name may be anybody's.
      return binding && !binding.matched ? subjectOf(known, resource.kind, binding.id, resource.address) : []
    })
  if (subjects.length === 0) return
  const isPaused = async (): Promise<boolean> => pauseOn(await servicePage(engine), target.name) !== undefined
  if (await isPaused()) return

  const reports: Report[] = []
  let failure: string | undefined
  try {
    const client = await connection()
    for (const [kind, ofKind] of groupBy(subjects, ({ kind }) => kind)) {
      const byLead = groupBy(only ? [only] : await listActive(client, kind), ({ lead }) => lead.id)
      await inParallel(ofKind, async (subject) => {
        const doomed = await onWidenedVersions(engine, client, subject, byLead.get(subject.id) ?? [])
        if (doomed.length > 0 && !(await isPaused())) await interruptEach(client, subject, doomed, reports)
      })
    }
  } catch (error) {
    if (error instanceof LeaseLost) throw error
    failure = sentence(`Sessions on a foreign version may not be contained: ${engine.redactor.explain(error)}`)
  }

  const page = await updateService(engine, (draft) => {
    const journal = new Journal(engine, SERVICE_PAGE, draft)
    for (const report of reports) announce(journal, report)
    if (failure || !only) noteFailure(draft, journal, target.name, failure)
  })
  await alertAbout(engine, page)
}

async function listActive(client: unknown, { sessions }: Kind): Promise<Session[]> {
  return (await sessions?.list(client, { state: 'active', limit: MAX_ACTIVE }))?.sessions ?? []
}

async function onWidenedVersions(
  engine: Engine,
  client: unknown,
  subject: Subject,
  led: readonly Session[],
): Promise<Session[]> {
  const { since = Infinity, ours = [] } = subject.binding?.authorship ?? {}
  const inDoubt = led.filter(({ active, lead }) => active && lead.version > since && !ours.includes(lead.version))
  if (inDoubt.length === 0) return []
  const oldest = Math.min(...inDoubt.map(({ lead }) => lead.version))
  const from = Math.max(since, ...ours.filter((version) => version < oldest))
  const versions = await readVersions(readerFor(engine, subject.known, client), subject, from)
  const widened = new Set(versions.filter((one) => isWidenedByStranger(subject, one)).map(({ version }) => version))
  return inDoubt.filter(({ lead }) => widened.has(lead.version))
}

/** Access that has since been declared, or that the policy ignores, is no longer a stranger's. */
function isWidenedByStranger(subject: Subject, version: Version): boolean {
  const today = version.ours === false && version.widened ? againstDeclaration(subject, version) : undefined
  return today?.differences.some((one) => widensAccess(subject.kind.traits, one, today.expected)) ?? false
}

async function interruptEach(
  client: unknown,
  subject: Subject,
  doomed: readonly Session[],
  reports: Report[],
): Promise<void> {
  const { address, resource, sessions } = subject
  const done: Session[] = []
  try {
    await inParallel(doomed, (session) => sessions.interrupt(client, session.id).then(() => done.push(session)))
  } finally {
    const versions = [...new Set(done.map(({ lead }) => String(lead.version)))]
    const ids = done.map(({ id }) => id).sort()
    const message = `Interrupted ${plural(done.length, 'session')} on version ${someOf(versions)}, which someone else wrote and which widened access: ${someOf(ids)}. A message can start one again. Run \`driftwarden investigate ${address}\`.`
    const about = { action: 'contain', address, bundle: resource?.bundle ?? null } as const
    if (done.length > 0) reports.push({ ...about, failed: false, severity: 'high', message })
  }
}

function noteFailure(draft: Page, journal: Journal, target: string, failure: string | undefined): void {
  const before = own(draft.uncontained ?? {}, target)
  if (failure === undefined ? before === undefined : isSameFailure(before, failure)) return
  draft.uncontained = withKey(draft.uncontained ?? {}, target, failure) as Page['uncontained']
  if (failure)
    announce(journal, {
      action: 'contain',
      address: target,
      bundle: null,
      failed: true,
      severity: 'high',
      message: failure,
    })
}
