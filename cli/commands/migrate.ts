import { plural } from '../../shared/core/text.ts'
import { migrate } from '../../shared/usecases/commands/migrate.ts'
import { createEngine } from '../../shared/wiring/engine.ts'
import { openLocal } from '../../shared/wiring/local/project.ts'
import { readValidFiles } from '../../shared/wiring/workspace.ts'
import type { Define, Example } from '../command.ts'
import { paragraphs } from '../terminal/line.ts'
import { attention, ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  [
    'driftwarden migrate --stack driftwarden-prod',
    'Copy the state, push the files, and stop the local copy from writing; safe to run again',
  ],
]

export const define: Define = (command, session) => {
  command.action(async () => {
    session.refuseBundle('a project moves as a whole')
    const name = await session.stackName('say which stack to move to')
    const project = await readValidFiles(session.dir)
    const { engine: stack } = await session.open('write')
    const { runtime, declared } = await openLocal(session.dir, 'write')
    const local = createEngine({ ...(await session.caller()), runtime, declared })
    session.out.progress(`Copying to ${name}`)
    const result = await migrate({ local, stack, name, project, readSecrets: () => runtime.secrets.export() })

    const { already, bindings, secrets, kept } = result
    const done = already
      ? [ok(`this project has already moved to ${name}`)]
      : [
          ok(`copied ${plural(bindings, 'binding')}, ${plural(secrets, 'secret')} and the history to ${name}`),
          ...kept.map((location) =>
            attention(`${stack.secrets.describe(location)} had a value there, which was kept.`),
          ),
          ok('pushed driftwarden.yaml and the bundles'),
          ok('stopped the local copy from writing', 'its secrets are still in .driftwarden/secrets'),
        ]
    const naming = project.config.stack === name ? '' : `add \`stack: ${name}\` to driftwarden.yaml, and `
    session.report({
      data: { stack: name, ...result },
      lines: paragraphs(done, [`Next, ${naming}run \`driftwarden doctor\`.`]),
    })
  })
}
