import { UserError } from '../../shared/core/errors.ts'
import { someOf } from '../../shared/core/text.ts'
import type { Engine } from '../../shared/engine/engine.ts'
import type { Recovered, RecoveryPlan } from '../../shared/usecases/commands/recover.ts'
import { hasWork, planRecovery, recover } from '../../shared/usecases/commands/recover.ts'
import type { RecoveredSecrets, SecretRecovery } from '../../shared/usecases/commands/recover-secrets.ts'
import { planSecretRecovery, recoverSecrets } from '../../shared/usecases/commands/recover-secrets.ts'
import { status } from '../../shared/usecases/queries/status.ts'
import type { Define, Example } from '../command.ts'
import { EXIT, type ExitCode, exitFor, exitOfDelivery } from '../exit-code.ts'
import { address, fullOption } from '../options.ts'
import type { Session } from '../session.ts'
import { paragraphs } from '../terminal/line.ts'
import { askYesNo } from '../terminal/prompts.ts'
import { ok } from '../views/outcomes.ts'
import { evidenceLines, pauseLines, recoveredLines } from '../views/recovery.ts'
import { recoveredSecretLines, secretEvidenceLines } from '../views/secret-recovery.ts'

export const examples: Example[] = [
  ['driftwarden recover', 'Show what the evidence says, ask, and rebuild the ledger from it'],
  ['driftwarden recover prod --yes', "Rebuild one target's page, bar the name matches that would get a secret"],
  ['driftwarden recover prod/claude.credential/tracker --yes', 'Confirm one such match'],
]

interface Options {
  yes?: boolean
  full?: boolean
}

/** What the evidence says of one part of the ledger. There is a result if there was work, and it was agreed to. */
interface Stage<Plan, Result> {
  plan: Plan
  result?: Result
  isRefused?: boolean
}
type PageStage = Stage<RecoveryPlan, Recovered>
type SecretStage = Stage<SecretRecovery[], RecoveredSecrets>

export const define: Define = (command, session) => {
  command
    .argument('[address]', 'an address or its start, a bundle, or service.json', address)
    .option('-y, --yes', 'do not ask first; confirms a name match that gets a secret only with its whole address')
    .addOption(fullOption())
    .action(async (address: string | undefined, options: Options) => {
      const workspace = await session.open(options.yes ? 'write' : 'read')
      const { engine } = workspace
      session.out.progress('Looking at the evidence')
      await session.warnIfBroken(workspace)
      const plan = await planRecovery(engine, { address, bundle: session.flags.bundle })
      // Secrets come second, since each is held against the markers of the consumers that are bound by then.
      const pages = await pageStage(session, engine, plan, options)
      const secrets = pages.isRefused ? { plan: [] } : await secretStage(session, engine, plan, options)

      const recovered = Boolean(pages.result ?? secrets.result)
      const done = recovered ? await session.settle(workspace) : []
      const exit = exitOf(pages, secrets)
      const lines = paragraphs(
        pages.result ? recoveredLines(pages.result, plan) : [],
        secrets.result ? recoveredSecretLines(secrets.result) : [],
        done.map((outcome) => ok(outcome.address, outcome.message)),
        recovered ? pauseLines(await status(engine)) : [],
      )
      session.report({
        data: { recovered, plan: { ...plan, secrets: secrets.plan }, ...pages.result, ...secrets.result },
        lines: recovered ? ['', ...lines] : exit === EXIT.ok ? [ok('Nothing to recover.')] : [],
        exit,
      })
      if (pages.isRefused || secrets.isRefused) throw refusal(session, recovered ? 'no secret' : 'nothing', options)
    })
}

async function pageStage(session: Session, engine: Engine, plan: RecoveryPlan, options: Options): Promise<PageStage> {
  session.show(evidenceLines(plan, options.full))
  if (!hasWork(plan)) return { plan }
  if (!(await agrees(session, 'Rebuild the ledger from this?', options))) return { plan, isRefused: true }
  const named = plan.selection.address
  const confirmed = options.yes ? new Set(named === undefined ? [] : [named]) : await confirmEach(session, plan)
  return { plan, result: await recover(engine, plan, confirmed) }
}

async function secretStage(
  session: Session,
  engine: Engine,
  { selection }: RecoveryPlan,
  options: Options,
): Promise<SecretStage> {
  const plan = await planSecretRecovery(engine, selection)
  session.show(secretEvidenceLines(plan))
  const addresses = plan.filter(({ blocked }) => !blocked).map(({ address }) => address)
  if (addresses.length === 0) return { plan }
  if (!(await agrees(session, 'Recover these secrets, and send each to its consumers?', options)))
    return { plan, isRefused: true }
  return { plan, result: await recoverSecrets(engine, addresses) }
}

async function agrees(session: Session, question: string, { yes }: Options): Promise<boolean> {
  const isAgreed = yes || (session.canPrompt && (await askYesNo(session, question)))
  return isAgreed && !session.host.signal.aborted
}

async function confirmEach(session: Session, { bindings }: RecoveryPlan): Promise<Set<string>> {
  const confirmed = new Set<string>()
  for (const { address, id, secrets } of bindings.filter(({ needsConfirmation }) => needsConfirmation)) {
    const question = `Is ${id} really ${address}? Only its name says so, and it will get ${someOf(secrets, 10)}.`
    if (await askYesNo(session, question)) confirmed.add(address)
  }
  return confirmed
}

function refusal({ canPrompt }: Session, what: string, { yes }: Options): UserError {
  const why = yes || canPrompt ? '' : ', since there is no terminal to confirm at: add --yes'
  return new UserError(`${what} was recovered${why}`)
}

function exitOf(pages: PageStage, secrets: SecretStage): ExitCode {
  const delivery = secrets.result && exitOfDelivery(secrets.result.delivery)
  const outcomes = secrets.result?.secrets.map(({ outcome }) => outcome) ?? []
  const { failures } = pages.result ?? pages.plan
  const unsettled = pages.result && [
    ...pages.result.unconfirmed,
    ...pages.plan.unbound.filter(({ blocked }) => blocked),
  ]
  return exitFor({
    failed:
      Boolean(pages.isRefused ?? secrets.isRefused) ||
      failures.length > 0 ||
      outcomes.includes('failed') ||
      delivery === EXIT.error,
    drift:
      Boolean(unsettled?.length) ||
      secrets.plan.some(({ blocked }) => blocked) ||
      outcomes.includes('blocked') ||
      delivery === EXIT.drift,
  })
}
