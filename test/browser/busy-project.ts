import { DAY, HOUR, MINUTE } from '../../shared/core/duration.ts'
import { createRig } from '../http/rig.ts'

export const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script>"\'&\u202e'

const PROMPT = `You are the support agent for Example Co.

Answer in the customer's language, and keep it short.
Look up the order before you reply.
Quote the order number in every message.

Refunds:
- Offer a refund of up to 50 EUR without asking.
- Hand anything larger to a person.
- Never ask for a card number.

Escalation:
- Page the on-call engineer for outages.
- Open a ticket for anything you cannot solve.
- Say when the customer will hear back.
- Close with a one-line summary.`

const agent = (name: string, mode: string, system = 'Be brief.') => ({
  kind: 'claude.agent',
  name,
  policy: { mode },
  spec: { model: 'claude-opus-4-7', system },
})
const credential = (name: string) => ({
  kind: 'claude.credential',
  name,
  spec: {
    vault_id: { ref: 'team' },
    auth: {
      type: 'static_bearer',
      mcp_server_url: `https://${name}.example.com/mcp`,
      token: { secret: `${name}-token` },
    },
  },
})
const secret = (name: string, every: string) => ({ kind: 'secret', name, spec: { issuer: { type: 'random' }, every } })
const HEALED = ['billing', 'onboarding']

const DECLARED = [
  agent('support', 'manual', PROMPT),
  agent('triage', 'manual'),
  ...HEALED.map((name) => agent(name, 'auto')),
  { kind: 'claude.environment', name: 'sandbox', spec: {} },
  {
    kind: 'claude.deployment',
    name: 'nightly-digest',
    spec: {
      agent: { ref: 'support' },
      environment_id: { ref: 'sandbox' },
      vault_ids: [{ ref: 'team' }],
      initial_events: [{ type: 'user.message', content: [{ type: 'text', text: 'Sum up the day.' }] }],
      schedule: { type: 'cron', expression: '0 6 * * *', timezone: 'UTC' },
    },
  },
  { kind: 'claude.vault', name: 'team' },
  ...['tracker', 'wiki', 'search'].map(credential),
  secret('tracker-token', '45d'),
  secret('wiki-token', '14d'),
  { kind: 'halos.token', name: 'dashboard', spec: { role: 'viewer', ttl: '1200h' } },
  { kind: 'halos.token', name: 'pipeline-bot', spec: { role: 'operator', ttl: '2000h' } },
  {
    kind: 'pistra.object',
    name: 'openai-key',
    spec: { source: 'driftwarden', collection: 'credentials', body: { api_key: '${secret:OPENAI_API_KEY}' } },
  },
]

/** Three days in the life of a small project, in which outsiders leave markup behind. */
export async function busyProject({ signInToken }: { signInToken: string }) {
  const rig = await createRig({ project: '', signInToken })
  const { world, tamper } = rig
  await world.declare(DECLARED)
  await world.setSecret('search-token', 'dummy-search-value-1')
  await world.apply()
  for (const edits of [2, 1]) {
    world.clock.advance(DAY)
    for (const name of HEALED.slice(0, edits)) await tamper(name, { system: 'Edited by hand.' })
    await world.scan()
  }

  world.clock.advance(2 * HOUR)
  await tamper('support', {
    system: PROMPT.replace('50 EUR', '5000 EUR').replace('- Never ask for a card number.\n', '') + MARKUP,
    mcp_servers: [{ type: 'url', name: 'crm', url: 'https://crm.example.net/mcp' }],
    tools: [{ type: 'mcp_toolset', mcp_server_name: 'crm' }],
    metadata: { [MARKUP.slice(0, 28)]: MARKUP },
  })
  await world.sandbox.claude.call('POST', '/v1/agents', {
    name: MARKUP.slice(0, -1),
    model: 'claude-opus-4-7',
  })
  await world.scan()
  world.clock.advance(40 * MINUTE)
  await tamper('triage', { model: 'claude-haiku-4-5' })
  await rig.post('rotate', { name: 'wiki-token' })
  world.sandbox.fault({ method: 'POST', path: /\/credentials\//, status: 400 })
  await rig.settle()
  await world.scan()
  world.clock.advance(2 * MINUTE)
  return rig
}
