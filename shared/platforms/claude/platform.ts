import { definePlatform, type Platform } from '../../core/platform.ts'
import { agent } from './agent.ts'
import { type Client, connect, type Settings, settings } from './client.ts'
import { credential } from './credential.ts'
import { deployment } from './deployment.ts'
import { environment } from './environment.ts'
import { follow, hint } from './hints.ts'
import { memoryStore } from './memory-store.ts'
import { ping } from './ping.ts'
import { queries } from './queries.ts'
import { skill } from './skill.ts'
import { vault } from './vault.ts'

const kinds = [agent, environment, vault, credential, memoryStore, skill, deployment]
const kindNames = kinds.map(({ name }) => name)

/** Claude allows an organization this many reads a minute, which its production shares. */
const READ_QUOTA = 1200

export const claude: Platform = definePlatform<Client, Settings>({
  name: 'claude',
  settings,
  kinds,
  queries,
  readPace: { burst: 300, perMinute: READ_QUOTA / 2 },
  listsInParts: true,
  connect,
  ping: (client, names = kindNames) => ping(client, names),
  workspaceOf: ({ api }) => api.answeredFor,
  hint: (body, names = kindNames) => hint(body, names),
  follow,
})
