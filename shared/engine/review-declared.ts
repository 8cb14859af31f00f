import { millisecondsSince } from '../core/clock.ts'
import type { DesiredState } from '../core/desired-state.ts'
import { HOUR } from '../core/duration.ts'
import { formatProblem, type Problem } from '../core/errors.ts'
import type { FindingDraft } from '../core/finding.ts'
import { clip, someOf } from '../core/text.ts'
import { damageFinding } from '../ledger/damage.ts'
import { Journal } from '../ledger/journal.ts'
import type { Pages } from '../ledger/ledger.ts'
import { type Page, SERVICE_PAGE, targetPage } from '../ledger/page.ts'
import { isStandInFinding } from '../ledger/service-stand-in.ts'
import { clockFinding } from '../ledger/wrong-clock.ts'
import { alertAbout, assertNotMigrated, type Engine, updateService } from './engine.ts'

const LONGEST_LOCK = HOUR
const CONFIG_ADDRESS = 'driftwarden.yaml'

/** Reports the files and pages that could not be read, and ends the findings of targets that are no longer configured. */
export async function reviewDeclared(engine: Engine, desired: DesiredState): Promise<void> {
  const { ledger, clock } = engine
  await assertNotMigrated(engine)
  const pages = await ledger.pages()
  const drafts = [...unreadableParts(desired, clock.now()), ...findingsAboutPages(pages)]
  // Only `recover` ends the finding of a service page that was damaged.
  const review = (draft: Page): void =>
    new Journal(engine, SERVICE_PAGE, draft).observe(drafts, (finding) => !isStandInFinding(finding))
  await alertAbout(engine, await updateService(engine, review))

  const configured = new Set([...desired.config.targets.keys()].map(targetPage))
  const dropped = [...pages.sound.keys()].filter((name) => name.startsWith(targetPage('')) && !configured.has(name))
  for (const name of dropped) {
    await alertAbout(
      engine,
      await ledger.update(name, (draft) =>
        new Journal(engine, name, draft).observe(
          [],
          () => true,
          () => 'unwatched',
        ),
      ),
    )
  }
}

/** What is wrong with the ledger itself. It is recorded on the service's page, since a damaged one can take nothing. */
export function findingsAboutPages({ damaged, corrections }: Pages): FindingDraft[] {
  return [
    ...damaged.map(({ page }) => damageFinding(page)),
    ...[...corrections].flatMap(([name, correction]) => clockFinding(name, correction)),
  ]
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
