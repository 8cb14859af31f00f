import { definePlatform, type Platform, type Query } from '../../core/platform.ts'
import { check } from './check.ts'
import { HalosClient, SESSION_VARIABLE, type Settings, settingsSchema } from './client.ts'
import type { StatusRoute } from './replies.ts'
import { token } from './token.ts'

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
  async ping(client) {
    await client.status('me')
  },
})
