import { get } from '../../shared/usecases/queries/get.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import type { Define, Example } from '../command.ts'
import { indent, render, table } from '../terminal/line.ts'
import { jsonLines } from '../terminal/output.ts'

const QUERIES = [...catalog.platforms.values()].flatMap(({ name: platform, queries }) =>
  Object.entries(queries).map(([query, { argument, summary }]) => ({ query, argument, platform, summary })),
)
const QUERY_LINES = table(
  QUERIES.map(({ query, argument, platform, summary }) => [
    argument ? `${query} ${argument}` : query,
    platform,
    summary.replace(/\.$/, ''),
  ]),
)

export const examples: Example[] = [
  ['driftwarden get killswitch', 'Ask Halos which kills are active'],
  ['driftwarden get agent-versions prod/claude.agent/support', 'Show every version of that agent'],
  ['driftwarden get source platform --target gateway', 'Show a Pistra source, with its credentials masked'],
]

export const define: Define = (command, session) => {
  command
    .argument('[query]', 'one of those below')
    .argument('[argument]', 'what the query is about')
    .option('--target <name>', 'which target to ask, where several could answer')
    .addHelpText('after', ['', 'Queries:', ...indent(QUERY_LINES).map((line) => render(line))].join('\n'))
    .action(async (query: string | undefined, argument: string | undefined, { target }: { target?: string }) => {
      if (query === undefined) return session.report({ data: { queries: QUERIES }, lines: QUERY_LINES })
      const { engine } = await session.open('read')
      const data = await get(engine, { query, argument, target })
      session.report({ data, lines: jsonLines(data) })
    })
}
