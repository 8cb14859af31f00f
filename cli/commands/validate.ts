import { InvalidFiles } from '../../shared/core/errors.ts'
import { plural } from '../../shared/core/text.ts'
import { brokenRules } from '../../shared/usecases/queries/broken-rules.ts'
import { readValidFiles } from '../../shared/wiring/workspace.ts'
import type { Define, Example } from '../command.ts'
import { ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden validate', 'Report every problem, each with its file and line'],
  ['driftwarden -C infra/agents validate --bundle support', "Check one team's files"],
]

export const define: Define = (command, session) => {
  command.action(async () => {
    const { bundle } = session.flags
    const { desired, config } = await readValidFiles(session.existingDir(), bundle)
    const refused = desired.warnings.filter((one) => one.refused && one.bundle === (bundle ?? one.bundle))
    const problems = [
      ...refused.map(({ file, line, message }) => ({ file, line, message })),
      ...brokenRules(desired, bundle),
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
