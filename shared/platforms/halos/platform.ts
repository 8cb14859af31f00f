import { definePlatform, type Platform, type Query } from '../../core/platform.ts'
import { tryLists } from '../probes.ts'
import { check } from './check.ts'
import { HalosClient, SESSION_VARIABLE, type Settings, settingsSchema } from './client.ts'
import type { StatusRoute } from './replies.ts'
import { isNoAdmin, token } from './token.ts'

function status(route: StatusRoute, summary: string): Query<HalosClient> {
  return { summary, run: (client) => client.status(route) }
}

export const halos: Platform = definePlatform<HalosClient, Settings>({
  name: 'halos',
  settings: settingsSchema,
  sessionVariable: SESSION_VARIABLE,
  kinds: [token, check],
  queries: {
    me: status('me', "The credential's identity, roles and permissions"),
    capabilities: status('capabilities', "Whether a kill switch is configured, and the credential's role bindings"),
    releases: status('releases', "Each ring's release, convergence and drift"),
    experiments: status('experiments', 'Experiments and their status'),
    rollouts: status('rollouts', 'Rollouts, their steps and halts'),
    killswitch: status('killswitch', 'Kills, with who made them and why'),
    fleet: status('fleet', 'Hosts and drift, counted by ring'),
  },
  connect: async (settings, connection) => new HalosClient(settings, connection),
  // A check reads only the routes that it asserts on, and `doctor` goes on to scan.
  async ping(client, kinds = [token.name, check.name]) {
    await client.status('me')
    const run = (): Promise<unknown> =>
      client.tokens().catch(async (error: unknown) => {
        if (!(await isNoAdmin(client, error))) throw error
      })
    await tryLists([{ kinds: [token.name], route: '/api/v1/service-tokens', run }], kinds)
  },
})
