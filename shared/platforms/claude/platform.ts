import { definePlatform, type Platform } from '../../core/platform.ts'
import { agent } from './agent.ts'
import { type Client, connect, type Settings, settings } from './client.ts'
import { credential } from './credential.ts'
import { deployment } from './deployment.ts'
import { environment } from './environment.ts'
import { follow, hint } from './hints.ts'
import { memoryStore } from './memory-store.ts'
import { queries } from './queries.ts'
import { page } from './reply.ts'
import { skill } from './skill.ts'
import { vault } from './vault.ts'

export const claude: Platform = definePlatform<Client, Settings>({
  name: 'claude',
  settings,
  kinds: [agent, environment, vault, credential, memoryStore, skill, deployment],
  queries,
  connect,
  async ping({ api }) {
    await page(api.agents.list({ limit: 1 }))
  },
  workspaceOf: ({ api }) => api.answeredFor,
  hint,
  follow,
})
