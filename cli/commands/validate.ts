import { resolve } from 'node:path'
import { InvalidFiles } from '../../shared/core/errors.ts'
import { plural } from '../../shared/core/text.ts'
import { brokenRulesAhead } from '../../shared/usecases/queries/broken-rules.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { readValidFiles } from '../../shared/wiring/workspace.ts'
import type { Define, Example } from '../command.ts'
import { someText } from '../options.ts'
import { ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden validate', 'Report every problem, each with its file and line'],
  ['driftwarden -C infra/agents validate --bundle support', "Check one team's files"],
  ['driftwarden validate --terraform-plan plan.json', 'Check what Terraform is about to apply against the rules'],
]

export const define: Define = (command, session) => {
  command.option('--terraform-plan <file>', 'hold the output of `terraform show -json PLAN` to the rules', someText)
  command.action(async ({ terraformPlan: file }: { terraformPlan?: string }) => {
    const { bundle } = session.flags
    const dir = session.existingDir()
    const terraformPlan = file === undefined ? undefined : { path: resolve(session.host.cwd, file), shownAs: file }
    const project = await readValidFiles(dir, bundle)
    const { desired, config } = project
    const refused = desired.warnings.filter((one) => one.refused && one.bundle === (bundle ?? one.bundle))
    const problems = [
      ...refused.map(({ file, line, message }) => ({ file, line, message })),
      ...(await brokenRulesAhead(project, { dir, catalog, bundle, terraformPlan })),
    ]
    if (problems.length > 0) throw new InvalidFiles(problems)
    const warnings = session.warnAbout(desired)
    const count = (things: Iterable<{ bundle: string }>): number =>
      [...things].filter((thing) => thing.bundle === (bundle ?? thing.bundle)).length
    const [resources, secrets] = [count(desired.resources.values()), count(desired.secrets.values())]
    const bundles = bundle === undefined ? config.bundles.size : 1
    session.report({
      data: { valid: true, bundles, resources, secrets, ...(warnings.length > 0 && { warnings }) },
      lines: [
        ok(`Valid: ${plural(resources, 'resource')} and ${plural(secrets, 'secret')} in ${plural(bundles, 'bundle')}.`),
      ],
    })
  })
}
