import type { Define, Example } from '../command.ts'
import { Narrator } from '../demo/narrator.ts'
import { createDemoProject } from '../demo/project.ts'
import { tour } from '../demo/tour.ts'
import { explainPort, portOption } from '../options.ts'
import { bold, cyan, dim, type Line } from '../terminal/line.ts'

export const examples: Example[] = [['driftwarden demo', 'At a terminal, the dashboard stays up until Ctrl-C']]

export const define: Define = (command, session) => {
  command.addOption(portOption(0)).action(async ({ port }: { port: number }) => {
    const { host, flags } = session
    isolate(host.env)
    const project = await createDemoProject()
    try {
      const tell = new Narrator(session, project.dir)
      if (!flags.json)
        session.show([[bold('Driftwarden'), ' on stand-ins for Claude, Halos and Pistra, all on 127.0.0.1.']])
      const service = await tour(tell, project, port, (await session.caller()).log).catch(explainPort(port))
      const stays = host.stdout.isTTY === true && !flags.json
      const dashboard: Line[] = [
        ['See what was tampered with and healed: ', cyan(service.signInUrl ?? service.url)],
        dim('Press Ctrl-C to stop.'),
      ]
      session.report({
        data: { checked: tell.claims },
        lines: ['', 'To start on your own account, run `driftwarden init`.', ...(stays ? dashboard : [])],
      })
      if (stays) await session.untilStopped()
    } finally {
      await project.tearDown()
    }
  })
}

/** No library may find a real account, or a proxy, through whatever the shell holds. */
function isolate(env: Record<string, string | undefined>): void {
  for (const name of Object.keys(env))
    if (/^(ANTHROPIC|AWS|HALO|PISTRA)_|^(https?|all|no)_proxy$/i.test(name)) delete env[name]
  env.AWS_EC2_METADATA_DISABLED = 'true'
}
