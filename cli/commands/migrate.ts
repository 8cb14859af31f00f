import { plural } from '../../shared/core/text.ts'
import { migrate } from '../../shared/usecases/commands/migrate.ts'
import { createEngine } from '../../shared/wiring/engine.ts'
import { openLocal, openShared } from '../../shared/wiring/local/project.ts'
import { readValidFiles, sharedStateIn } from '../../shared/wiring/workspace.ts'
import type { Define, Example } from '../command.ts'
import { paragraphs } from '../terminal/line.ts'
import { attention, ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  [
    'driftwarden migrate --stack driftwarden-prod',
    'Copy the state, push the files, and stop the local copy from writing; safe to run again',
  ],
  ['driftwarden migrate', 'Move to the stack, or the `state:`, that driftwarden.yaml names'],
]

export const define: Define = (command, session) => {
  command.action(async () => {
    session.refuseBundle('a project moves as a whole')
    const state = (await session.place()).stack === undefined ? await sharedStateIn(session.dir) : undefined
    const name = state?.url ?? (await session.stackName('say which stack to move to'))
    const project = await readValidFiles(session.dir)
    const caller = await session.caller()
    const stack = state
      ? createEngine({ ...caller, ...(await openShared(session.dir, state, 'write', caller)) })
      : (await session.open('write')).engine
    const { runtime, declared } = await openLocal(session.dir, 'write')
    const local = createEngine({ ...caller, runtime, declared })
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
          ...(state ? [] : [ok('pushed driftwarden.yaml and the bundles')]),
          ok('stopped the local copy from writing', 'its secrets are still in .driftwarden/secrets'),
        ]
    const naming = state || project.config.stack === name ? '' : `add \`stack: ${name}\` to driftwarden.yaml, and `
    session.report({
      data: { ...(state ? { state: name } : { stack: name }), ...result },
      lines: paragraphs(done, [`Next, ${naming}run \`driftwarden doctor\`.`]),
    })
  })
}
