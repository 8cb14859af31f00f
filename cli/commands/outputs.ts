import { outputs } from '../../shared/usecases/queries/outputs.ts'
import type { Define, Example } from '../command.ts'
import { dim, table } from '../terminal/line.ts'

export const examples: Example[] = [
  ['driftwarden outputs', 'List them by address'],
  [
    `driftwarden outputs --json | jq -r '.resources[] | select(.address == "prod/claude.agent/support").id'`,
    "Give an agent's id to another program",
  ],
]

export const define: Define = (command, session) => {
  command.action(async () => {
    const { engine } = await session.open('read')
    const data = await outputs(engine, { bundle: session.flags.bundle })
    const rows = [
      ...data.resources.map(({ address, id, version }) => [
        address,
        id === undefined ? dim('no live id') : version === undefined ? id : `${id} (version ${version})`,
      ]),
      ...data.secrets.map(({ address, location }) => [address, location]),
    ]
    session.report({ data, lines: rows.length > 0 ? table(rows) : ['Nothing is declared.'] })
  })
}
