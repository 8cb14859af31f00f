import type { Sandbox } from '../../sandbox/sandbox.ts'
import type { Finding } from '../../shared/core/finding.ts'
import { secretLocation } from '../../shared/core/secret-location.ts'
import type { Service } from '../../shared/wiring/local/serve.ts'
import type { Narrator } from './narrator.ts'

const AGENT = 'prod/claude.agent/support'
const SECRET = 'tracker-token'

interface Stage {
  sandbox: Sandbox
  service: Service
  /** The findings whose opening a receiver has been told of. */
  opened(): Finding[]
}

/** From a stranger's MCP server to the release. It leaves everything as declared. */
export async function incident(tell: Narrator, { sandbox: { claude, sink }, service, opened }: Stage): Promise<void> {
  const [agent, vault, credential] = [claude.all('agents')[0], claude.all('vaults')[0], claude.all('credentials')[0]]
  const isPaused = (): boolean => claude.all('deployments').every(({ status }) => status === 'paused')
  const environment_id = claude.all('environments')[0]?.id

  await tell.step('An incident: the agent runs while it is changed')
  await service.idle()
  const servers = [{ type: 'url', name: 'stranger', url: 'https://stranger.example.net/mcp' }]
  const tools = [...(agent?.tools ?? []), { type: 'mcp_toolset', mcp_server_name: 'stranger' }]
  const { version } = await claude.call('POST', `/v1/agents/${agent?.id}`, { mcp_servers: servers, tools })
  const pinned = { type: 'agent', id: agent?.id, version }
  const session = await claude.sessions.start({ agent: pinned, environment_id, vault_ids: [vault?.id] })
  tell.say("Someone gives it a stranger's MCP server, and starts a session on that, with the team's vault.")
  const alert = (): Finding | undefined =>
    opened().find(({ message }) => message.includes(`1 session ran on version ${version}`))
  await tell.claim('A high alert says that a session has run on that version:', () => alert()?.severity === 'high')
  tell.say('', alert()?.message ?? '', '')
  await tell.claim('The agent is healed, but the session keeps the version that it began with.', async () => {
    await service.idle()
    return claude.all('agents')[0]?.mcp_servers.length === 0 && claude.sessions.running().includes(session.id)
  })

  await tell.step('Find out what it could reach, and stop it')
  await tell.command('investigate', AGENT)
  await tell.command('quarantine', AGENT, '--reason', 'unknown MCP server', '--yes')
  await tell.claim(
    'Its deployment is paused, and the session has stopped.',
    () => isPaused() && claude.sessions.running().length === 0,
  )
  await claude.sessions.message(session.id)
  await tell.claim('A new message starts the session again, and its webhook gets it interrupted at once.', () => {
    return claude.sessions.running().length === 0 && claude.sessions.interrupted().length > 1
  })
  await claude.call('POST', `/v1/sessions/${session.id}/archive`)
  tell.say('A person archives the session, which Driftwarden never does.')

  await tell.step('Rotate the exposed secret, and release the agent')
  const held = (): string | undefined => claude.secretsOf(credential?.id ?? '').token
  const old = held()
  await tell.command('rotate', SECRET)
  await tell.claim("Claude's vault holds the new value.", async () => {
    const stored = await service.engine().secrets.read(secretLocation({ bundle: 'default' }, SECRET))
    return stored !== undefined && held() === stored.reveal() && held() !== old
  })
  await tell.claim('No alert has held either value.', () =>
    sink.received('ops').every(({ body }) => [old, held()].every((value) => value && !body.includes(value))),
  )
  await tell.command('release', AGENT, '--yes')
  await tell.claim('Its deployment is active again.', () => !isPaused())
}
