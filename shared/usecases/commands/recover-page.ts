import { RemoteError } from '../../core/errors.ts'
import { Table } from '../../core/table.ts'
import { plural } from '../../core/text.ts'
import { alertAbout, type Engine, updateService } from '../../engine/engine.ts'
import { withoutPruning } from '../../ledger/binding.ts'
import { DamagedPage, onlyDamage } from '../../ledger/damage.ts'
import { Journal } from '../../ledger/journal.ts'
import type { EarlierPage, Edit } from '../../ledger/ledger.ts'
import {
  draftOf,
  emptyPage,
  type Page,
  type PageName,
  plainPage,
  SERVICE_PAGE,
  type WorkRequest,
} from '../../ledger/page.ts'
import { keyOfPage, subjectOf } from '../../ledger/page-keys.ts'
import { isAboutTarget } from '../../ledger/requests.ts'
import { overlay } from '../../ledger/salvage.ts'
import { endStandIn, isStandIn } from '../../ledger/service-stand-in.ts'

/** A page that is to be rebuilt, and what from. */
export interface PageRecovery {
  name: PageName
  /** `lost`: it is not there, and the bucket has kept a version of it. */
  state: 'damaged' | 'lost'
  /** When the version that it starts from was saved. Without one it starts empty. */
  earlier?: string
  /** Why the bucket would not show its versions. */
  refusal?: string
  /** How many entries of the damaged page still parse. */
  salvaged: number
  /** The key under which the damaged page is kept. */
  copy?: string
}

export interface PageEvidence {
  name: PageName
  /** The page as it is or, where it must be rebuilt, all that can be told of it. */
  page: Page
  /** Absent for a sound page. */
  recovery?: PageRecovery
  damage?: DamagedPage
  /** Requests that only the earlier version has. They may have been carried out since. */
  dropped: WorkRequest[]
}

/** Writes nothing. */
export async function examinePage(engine: Engine, name: PageName): Promise<PageEvidence> {
  const stored = await engine.ledger.read(name).catch(onlyDamage)
  const [damage, sound] = stored instanceof DamagedPage ? [stored, undefined] : [undefined, stored]
  const isDamaged = !sound || (name === SERVICE_PAGE && isStandIn(sound))
  if (!isDamaged && sound.writes.length > 0) return { name, page: sound, dropped: [] }
  const { earlier, refusal } = await findEarlier(engine, name, (page) => !isStandIn(page))
  if (!isDamaged && !earlier) return { name, page: sound, dropped: [] }

  const salvaged = damage ? await engine.ledger.salvage(damage) : {}
  const base = earlier?.page ?? emptyPage()
  const bindings = new Table([...base.bindings].map(([address, binding]) => [address, withoutPruning(binding)]))
  const page = overlay({ ...base, bindings, requests: [] }, salvaged)
  const { writes: _writes, ...sections } = salvaged
  const recovery: PageRecovery = {
    name,
    state: isDamaged ? 'damaged' : 'lost',
    earlier: earlier?.savedAt.toISOString(),
    refusal,
    salvaged: Object.values(sections).flatMap((section) => (typeof section === 'object' ? Object.keys(section) : []))
      .length,
    copy: damage?.copyKey,
  }
  const dropped = base.requests.filter(({ id }) => !page.requests.some((kept) => kept.id === id))
  return { name, page, recovery, damage, dropped }
}

/** A policy that does not let a person read versions leaves the other evidence. An outage is no such answer, and throws. */
export async function findEarlier(
  { ledger, redactor }: Engine,
  name: PageName,
  wanted: (page: Page) => boolean,
): Promise<{ earlier?: EarlierPage; refusal?: string }> {
  try {
    return { earlier: await ledger.earlier(name, wanted) }
  } catch (error) {
    if (error instanceof RemoteError && (error.status === 403 || error.status === 501))
      return { refusal: redactor.explain(error) }
    throw error
  }
}

/**
 * Saves what was found, with `edit` and the audit event, in one write: no run ever sees a page that is half rebuilt.
 * False if another run has mended the page meanwhile, and then nothing is written.
 */
export async function savePage(engine: Engine, evidence: PageEvidence, edit?: Edit): Promise<boolean> {
  const { name, page, recovery, damage } = evidence
  const finish: Edit = (draft) => {
    edit?.(draft)
    if (recovery) announce(new Journal(engine, name, draft), evidence, recovery)
  }
  if (name === SERVICE_PAGE) {
    const saved = await updateService(engine, (draft) => {
      // The events of an earlier version could now arrive after those that followed them.
      Object.assign(draft, draftOf(overlay({ ...page, outbox: [] }, plainPage(draft))))
      endStandIn(engine, draft)
      finish(draft)
    })
    await alertAbout(engine, saved)
    return true
  }
  if (damage) {
    const draft = draftOf(page)
    finish(draft)
    const replaced = await engine.ledger.replace(damage, draft)
    await alertAbout(engine, draft)
    return replaced
  }
  const saved = await engine.ledger.update(name, (draft) => {
    if (recovery) Object.assign(draft, draftOf(overlay(page, plainPage(draft))))
    finish(draft)
  })
  await alertAbout(engine, saved)
  return true
}

function announce(journal: Journal, { name, dropped }: PageEvidence, recovery: PageRecovery): void {
  const { state, earlier, salvaged, copy } = recovery
  const { address, bundle } = subjectOf(name)
  const sentences = [
    `Rebuilt ${keyOfPage(name)}, which was ${state}, from ${earlier ? `its version of ${earlier}` : 'an empty page'}.`,
    salvaged > 0 && `Salvaged ${plural(salvaged, 'record')}.`,
    copy && `The damaged page is kept as ${copy}.`,
  ]
  journal.audit('recover', address, sentences.filter(Boolean).join(' '))
  for (const { action, address } of dropped) {
    const message = `The request to ${action} it was on a page that was ${state}, and may not have been carried out. If it is still needed, ask again.`
    const type = isAboutTarget({ action }) ? 'driftwarden.reconcile.failed' : 'driftwarden.rotation.failed'
    journal.report(type, { address, bundle, action, severity: 'high', message })
  }
}
