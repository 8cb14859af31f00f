import { formatProblem } from '../../shared/core/errors.ts'
import { assertBundleExists } from '../../shared/engine/engine.ts'
import { pushBundles, pushConfig } from '../../shared/usecases/commands/push.ts'
import { brokenRules } from '../../shared/usecases/queries/broken-rules.ts'
import { readFiles, readValidFiles } from '../../shared/wiring/workspace.ts'
import type { Define, Example } from '../command.ts'
import { ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden push --config --stack driftwarden-prod', "Publish the administrator's file"],
  ['driftwarden push --bundle support', "Publish one team's declarations; the stack then scans them"],
]

export const define: Define = (command, session) => {
  command
    .option('--config', 'publish driftwarden.yaml instead, which needs its own permission')
    .option('--allow-empty', 'publish a bundle that no longer declares anything')
    .action(async ({ config = false, allowEmpty = false }: { config?: boolean; allowEmpty?: boolean }) => {
      const { bundle } = session.flags
      const place = await session.place()
      const { dir, stack } = place
      if (stack === undefined) {
        await readValidFiles(dir, bundle)
        const lines = ['Nothing needs pushing: with no stack, the files are the declared state.']
        return session.report({ data: { stack: null, pushed: [] }, lines })
      }

      const project = await readFiles(dir)
      assertBundleExists(project.config, bundle)
      session.warnAboutPush(project.desired)
      for (const problem of brokenRules(project.desired, bundle)) session.out.warn(formatProblem(problem))
      const { engine } = await session.open('write', place)
      const pushed = config
        ? await pushConfig(engine, project)
        : await pushBundles(engine, project, bundle === undefined ? undefined : [bundle], allowEmpty)
      session.report({
        data: { stack, pushed },
        lines: pushed.length > 0 ? pushed.map((name) => ok(`pushed ${name} to ${stack}`)) : [`${stack} is up to date.`],
      })
    })
}
