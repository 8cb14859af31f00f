import { InvalidFiles } from '../shared/core/errors.ts'
import type { Engine } from '../shared/engine/engine.ts'
import type { Selection } from '../shared/engine/selection.ts'
import { planWithPush, pushBundles } from '../shared/usecases/commands/push.ts'
import { type Plan, plan } from '../shared/usecases/queries/plan.ts'
import { countsAsDrift, status } from '../shared/usecases/queries/status.ts'
import { readFiles, type Workspace } from '../shared/wiring/workspace.ts'
import { type ExitCode, exitFor, isUnreadable } from './exit-code.ts'
import type { Session } from './session.ts'
import type { ShownFinding } from './views/findings.ts'

/** A plan as `plan` and `apply` show it. */
export interface Proposal extends Plan {
  findings: ShownFinding[]
  /** The bundles that `apply` would push to the stack first. */
  unpushed: string[]
}

/** `push` sends the very files that were planned with, whatever has been saved since. */
export async function propose(
  session: Session,
  { engine, stack, dir }: Workspace,
  selection: Selection,
): Promise<{ proposal: Proposal; push(): Promise<string[]> }> {
  const { out } = session
  out.progress('Comparing')
  if (stack === undefined) {
    await assertSomeBundleSound(engine, selection)
    session.warnAbout(await engine.declared.load({ allowEmpty: selection.prune }))
    const planned = await withSilences(engine, await plan(engine, selection))
    return { proposal: { ...planned, unpushed: [] }, push: async () => [] }
  }
  const project = await readFiles(dir)
  session.warnAboutPush(project.desired)
  const { plan: planned, unpushed, configDiffers } = await planWithPush(engine, project, selection)
  if (configDiffers) {
    out.warn("driftwarden.yaml is not what the stack has, and the stack's counts: run `driftwarden push --config`")
  }
  return {
    proposal: { ...(await withSilences(engine, planned)), unpushed },
    push: async () => (unpushed.length > 0 ? pushBundles(engine, project, unpushed, selection.prune === true) : []),
  }
}

export function hasWork({ steps, rotations, unpushed }: Proposal): boolean {
  return steps.length > 0 || rotations.some(({ blocked }) => !blocked) || unpushed.length > 0
}

export function exitOfPlan(proposal: Proposal): ExitCode {
  const findings = proposal.findings.filter(countsAsDrift)
  const blocked = [...proposal.held, ...proposal.rotations].some((one) => one.blocked)
  return exitFor({ failed: findings.some(isUnreadable), drift: hasWork(proposal) || blocked || findings.length > 0 })
}

/** With nothing sound to plan, the problems in full are of more use than a finding that sums them up. */
async function assertSomeBundleSound({ declared }: Engine, { bundle, prune }: Selection): Promise<void> {
  const { config, broken } = await declared.load({ allowEmpty: prune })
  const selected = bundle === undefined ? [...config.bundles.keys()] : [bundle]
  if (selected.length > 0 && selected.every((name) => broken.has(name))) {
    throw new InvalidFiles(selected.flatMap((name) => broken.get(name) ?? []))
  }
}

async function withSilences(engine: Engine, planned: Plan): Promise<Plan & Pick<Proposal, 'findings'>> {
  if (planned.findings.length === 0) return planned
  const until = new Map((await status(engine)).findings.map((open) => [open.address, open.silenced_until]))
  const findings = planned.findings.map((finding) => ({ ...finding, silenced_until: until.get(finding.address) }))
  return { ...planned, findings }
}
