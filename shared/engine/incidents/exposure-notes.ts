import type { Address } from '../../core/address.ts'
import { sameJson } from '../../core/data.ts'
import { SECOND } from '../../core/duration.ts'
import { type FindingDraft, isAtLeast } from '../../core/finding.ts'
import { once } from '../../core/once.ts'
import { inParallel } from '../../core/parallel.ts'
import { plural, someOf } from '../../core/text.ts'
import { NO_VALUES } from '../../core/value-digest.ts'
import { type Investigation, saveInvestigation } from '../../ledger/investigation.ts'
import { type AlertNote, findingKey } from '../../ledger/journal.ts'
import { targetPage } from '../../ledger/page.ts'
import { type Found, type TargetState, unmanagedAddress } from '../../reconcile/observe/target-state.ts'
import { revertedFindings } from '../../reconcile/plan/change-findings.ts'
import { connect } from '../connect.ts'
import type { Engine } from '../engine.ts'
import { investigate } from './investigate.ts'
import { subjectOf } from './subject.ts'

// An alert waits for this, so it reads little and gives up soon. `investigate` has neither limit.
const MAX_SUBJECTS = 10
const MAX_SESSIONS = 500
const MAX_VERSIONS = 100
const TIMEOUT = 5 * SECOND

/**
 * By address, the sentence that a grave alert about an agent ends with: how many sessions ran on that version. Each
 * investigation is saved for the dashboard, and once more when its finding ends. A heal that is `imminent` does not wait
 * for those reads: the count is put in afterwards. It never throws.
 */
export async function exposureNotes(
  engine: Engine,
  state: TargetState,
  drafts: readonly FindingDraft[],
  imminent: ReadonlySet<Address>,
): Promise<Map<Address, AlertNote>> {
  const isNews = ({ address, type, severity, changes, message }: FindingDraft): boolean => {
    const open = state.open.get(findingKey(address, type))?.finding
    return open?.severity !== severity || open.message !== message || !sameJson(open.changes, changes)
  }
  const grave = drafts.filter(isGrave)
  const alerted = new Set(
    [...grave.filter(isNews), ...revertedFindings(state).filter(isGrave)].map(({ address }) => address),
  )
  const stillGrave = new Set(grave.map(({ address }) => address))
  const ended = [...state.open.values()].flatMap(({ finding }) =>
    isGrave(finding) && !stillGrave.has(finding.address) ? finding.address : [],
  )
  const [page] = engine.ledger.lastRead([targetPage(state.target.name)])
  const waiting = (page?.outbox ?? []).flatMap(({ event, uncounted, inHistory }) =>
    uncounted && !inHistory ? event.subject : [],
  )
  if (alerted.size + ended.length + waiting.length === 0) return new Map()

  const agents = agentsIn(state)
  const subjects = [...new Set([...alerted, ...waiting, ...ended])].filter((address) => agents.has(address))
  const { target } = state
  const connection = once(() => connect(engine, { ...target, timeoutMs: Math.min(target.timeoutMs, TIMEOUT) }))
  const look = async (address: Address, { kind, live }: Found): Promise<Investigation> => {
    const scope = {
      values: state.values === NO_VALUES ? undefined : state.values,
      limit: MAX_SESSIONS,
      from: Math.max(1, Number(live.revision) - MAX_VERSIONS + 1),
    }
    const found = await investigate(engine, await connection(), subjectOf(state, kind, live.id, address), scope)
    await saveInvestigation(engine.bucket, found).catch(warn(engine, address))
    return found
  }
  const notes = await inParallel([...subjects.entries()], async ([index, address]): Promise<[Address, AlertNote][]> => {
    const agent = agents.get(address)
    if (!agent) return []
    const isPutOff = imminent.has(address)
    const found =
      index < MAX_SUBJECTS && !isPutOff ? await look(address, agent).catch(warn(engine, address)) : undefined
    const undone = state.reverted.get(address)?.versions.map(({ version }) => version) ?? []
    const versions = stillGrave.has(address) ? [...undone, Number(agent.live.revision)] : undone
    const next = `run \`driftwarden investigate ${address}\`.`
    const text = alerted.has(address) ? `${countOn(versions, found)}: ${next}` : undefined
    if (isPutOff) return [[address, { text, uncounted: versions }]]
    const amend: AlertNote['amend'] = (message, uncounted) =>
      message.replace(countOn(uncounted, undefined), () => countOn(uncounted, found))
    return [[address, { text, amend }]]
  })
  return new Map(notes.flat())
}

/** Only these say something of a version. */
function isGrave({ type, severity }: FindingDraft): boolean {
  return (type === 'changed' || type === 'violation') && isAtLeast(severity, 'high')
}

function agentsIn(state: TargetState): Map<Address, Found> {
  const declared = [...state.matches].flatMap(([address, { resource, live, lagging }]): [Address, Found][] =>
    live && !lagging ? [[address, { kind: resource.kind, live }]] : [],
  )
  const unmanaged = state.unmanaged.map((found): [Address, Found] => [unmanagedAddress(state, found), found])
  return new Map([...declared, ...unmanaged].filter(([, { kind }]) => kind.sessions))
}

function countOn(versions: readonly number[], found: Investigation | undefined): string {
  const which = `${versions.length > 1 ? 'versions' : 'version'} ${someOf(versions.map(String))}`
  const counts = versions.map(
    (number) => found?.versions.find(({ version }) => version === number)?.sessions ?? Number.NaN,
  )
  const total = counts.reduce((sum, count) => sum + count, 0)
  if (Number.isNaN(total)) return `The sessions on ${which} were not counted`
  return `${found?.complete ? '' : 'At least '}${plural(total, 'session')} ran on ${which} so far`
}

function warn({ log, redactor }: Engine, address: Address): (error: unknown) => undefined {
  return (error) => void log.warn({ address, error: redactor.explain(error) }, 'an investigation was not completed')
}
