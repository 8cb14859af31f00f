import { millisecondsSince } from '../core/clock.ts'
import type { DesiredState } from '../core/desired-state.ts'
import { HOUR } from '../core/duration.ts'
import { formatProblem, type Problem } from '../core/errors.ts'
import type { FindingDraft } from '../core/finding.ts'
import { clip, someOf } from '../core/text.ts'
import { Journal } from '../ledger/journal.ts'
import { type PageName, SERVICE_PAGE, targetPage } from '../ledger/page.ts'
import { alertAbout, assertNotMigrated, type Engine } from './engine.ts'

const LONGEST_LOCK = HOUR
const CONFIG_ADDRESS = 'driftwarden.yaml'

/** Reports what could not be read, and resolves the findings of targets that are no longer configured. */
export async function reviewDeclared(engine: Engine, desired: DesiredState): Promise<void> {
  const { targets } = desired.config
  await assertNotMigrated(engine)
  await observeAll(engine, SERVICE_PAGE, unreadableParts(desired, engine.clock.now()))

  const configured = new Set([...targets.keys()].map(targetPage))
  const dropped = (await engine.ledger.names()).filter(
    (name) => name.startsWith(targetPage('')) && !configured.has(name),
  )
  for (const name of dropped) await observeAll(engine, name, [])
}

export function unreadableParts({ broken, configProblems, external }: DesiredState, now: Date): FindingDraft[] {
  const unreadable = (address: string, bundle: string | null, problems: readonly Problem[]): FindingDraft => {
    const causes = someOf(problems.map((problem) => clip(formatProblem(problem), 400)))
    const message = `Its newest revision was refused, so the last good one stays in force, and nothing of it is pruned: ${causes}. For every problem, run \`driftwarden validate\`.`
    return { address, bundle, type: 'unreadable', severity: 'high', message, changes: [] }
  }
  return [
    ...(configProblems.length > 0 ? [unreadable(CONFIG_ADDRESS, null, configProblems)] : []),
    ...[...broken].map(([bundle, problems]) => unreadable(bundle, bundle, problems)),
    ...[...external].flatMap(([bundle, { lockedSince }]) => (lockedSince ? locked(bundle, lockedSince, now) : [])),
  ]
}

/** A run of Terraform is no cause for alarm, but a lock that was left behind would hide drift for good. */
function locked(bundle: string, since: string, now: Date): FindingDraft {
  const about = { address: bundle, bundle, changes: [] }
  const cause = `Its state has been locked since ${since}, so nothing new is concluded about it`
  if (millisecondsSince(since, now) < LONGEST_LOCK)
    return { ...about, type: 'blocked', severity: 'info', message: `${cause}.` }
  const message = `${cause}. If no run is under way, run \`terraform force-unlock\`.`
  return { ...about, type: 'unreadable', severity: 'high', message }
}

async function observeAll(engine: Engine, name: PageName, drafts: FindingDraft[]): Promise<void> {
  const page = await engine.ledger.update(name, (draft) => new Journal(engine, name, draft).observe(drafts, () => true))
  await alertAbout(engine, page)
}
