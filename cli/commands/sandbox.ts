import { createSandbox, KEYS } from '../../sandbox/sandbox.ts'
import type { Define, Example } from '../command.ts'
import { explainPort, portOption } from '../options.ts'
import { SANDBOX_ENV, SANDBOX_PORT } from '../sandbox-settings.ts'
import { dim, paragraphs } from '../terminal/line.ts'

export const examples: Example[] = [
  ['driftwarden sandbox', 'Try your own declarations with no account; all is forgotten at Ctrl-C'],
]

export const define: Define = (command, session) => {
  command.addOption(portOption(SANDBOX_PORT)).action(async ({ port }: { port: number }) => {
    const sandbox = createSandbox()
    sandbox.recording = false
    const { url, close } = await sandbox.listen(port).catch(explainPort(port))
    const config = configFor(url)
    session.report({
      data: { url, env: SANDBOX_ENV, keys: KEYS, config: `${config.join('\n')}\n` },
      lines: paragraphs(
        [`Stand-ins for Claude Managed Agents, Halos and Pistra are listening on ${url}`],
        [
          dim('# Dummy keys, for another shell'),
          ...Object.entries(SANDBOX_ENV).map(([name, key]) => `export ${name}=${key}`),
        ],
        [dim('# driftwarden.yaml'), ...config],
      ),
    })
    await session.untilStopped()
    await close()
  })
}

function configFor(url: string): string[] {
  return [
    'targets:',
    `  prod: { platform: claude, endpoint: "${url}", token: { env: SANDBOX_CLAUDE_KEY } }`,
    `  fleet: { platform: halos, endpoint: "${url}", token: { env: SANDBOX_HALOS_TOKEN } }`,
    `  gateway: { platform: pistra, endpoint: "${url}", token: { env: SANDBOX_PISTRA_TOKEN } }`,
    'alerts:',
    `  ops: { type: webhook, url: "${url}/sink/ops", key: { env: SANDBOX_WEBHOOK_KEY } }`,
  ]
}
