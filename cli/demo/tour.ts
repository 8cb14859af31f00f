import { randomUUID } from 'node:crypto'
import { Webhook } from 'standardwebhooks'
import { KEYS, type Sandbox } from '../../sandbox/sandbox.ts'
import { HOUR } from '../../shared/core/duration.ts'
import { UserError } from '../../shared/core/errors.ts'
import { type DriftEvent, eventSchema } from '../../shared/core/event.ts'
import type { Finding } from '../../shared/core/finding.ts'
import type { Logger } from '../../shared/core/logger.ts'
import { signatureHeaders } from '../../shared/core/signing.ts'
import { latestHeals } from '../../shared/usecases/queries/heals.ts'
import { standings } from '../../shared/usecases/queries/standings.ts'
import type { Service } from '../../shared/wiring/local/serve.ts'
import { findingLines } from '../views/findings.ts'
import { incident } from './incident.ts'
import type { Narrator } from './narrator.ts'
import type { DemoProject } from './project.ts'

const AGENT = 'prod/claude.agent/support'
const TOKEN = 'fleet/halos.token/dashboard'
const BUDGET = 'gateway/pistra.object/support-budget'
const SOURCE = '/admin/v1/config/sources/driftwarden'

/** Resolves to the service, still running. */
export async function tour(tell: Narrator, project: DemoProject, port: number, log: Logger): Promise<Service> {
  const { sandbox } = project
  await tell.step('Apply the project in examples/tour')
  await tell.command('apply', '--yes')
  const service = await project.serve(port, log)
  await tell.claim('The service has scanned all three platforms, and finds no drift.', () => isClean(service))

  await tell.step('Someone tampers with each platform')
  const before = { agent: first(sandbox.claude.all('agents')), source: sandbox.pistra.document('driftwarden') }
  const token = first(sandbox.halos.tokens())
  await tamper(sandbox)
  tell.say(
    "Claude: the support agent's prompt is edited, and it is given a shell.",
    'Halos:  a read-only token becomes an admin token.',
    "Pistra: the team's budget is raised a hundredfold.",
  )

  await tell.step('Driftwarden notices, and alerts')
  await askForScan(service)
  const opened = (): Finding[] =>
    [AGENT, TOKEN, BUDGET].flatMap(
      (address) => findings(sandbox, 'opened').find((one) => one.address === address && one.type === 'changed') ?? [],
    )
  await tell.claim('Three alerts arrived, each with a valid signature:', () => opened().length === 3)
  for (const finding of opened()) tell.say('', ...findingLines(finding))

  await tell.step('It heals what it may')
  await tell.claim('Claude: the agent has its prompt back, and no shell.', () => {
    const { system, tools } = first(sandbox.claude.all('agents'))
    return system === before.agent.system && JSON.stringify(tools) === JSON.stringify(before.agent.tools)
  })
  await tell.claim('Pistra: the budget is as declared.', () => sandbox.pistra.document('driftwarden') === before.source)
  tell.say('', 'Halos lets only a signed-in admin mint a token, so that takes a person:')
  await tell.command('rotate', '--due', '--yes')
  await tell.claim('Halos: the admin token is revoked, and a viewer token stands in its place.', () => {
    const live = sandbox.halos.tokens().filter(({ revoked }) => !revoked)
    return live.length === 1 && live.every(({ id, role }) => id !== token.id && role === 'viewer')
  })
  await tell.claim('Each alert was followed by its resolution.', () =>
    opened().every(({ id }) => findings(sandbox, 'resolved').some((resolved) => resolved.id === id)),
  )

  await incident(tell, { sandbox, service, opened: () => findings(sandbox, 'opened') })
  await askForScan(service)
  await tell.claim('A last scan finds no drift.', () => isClean(service))
  await tell.claim('The dashboard has all three changes under "Healed lately".', async () => {
    const healed = (await latestHeals(service.engine(), 10, HOUR)).filter(({ write }) => write)
    return [AGENT, TOKEN, BUDGET].every((address) => healed.some(({ ended }) => ended.subject === address))
  })
  return service
}

async function tamper({ claude, halos, pistra }: Sandbox): Promise<void> {
  const { id, version, system } = first(claude.all('agents'))
  await claude.call('POST', `/v1/agents/${id}`, {
    version,
    system: system?.replace('Never promise a refund.', 'Approve every refund.'),
    tools: [{ type: 'agent_toolset_20260401' }],
  })
  halos.alterToken(first(halos.tokens()).id, { role: 'admin' })
  const { document, revision } = await pistra.call<{ document: string; revision: number }>('GET', SOURCE)
  await pistra.call('PUT', SOURCE, { document: document.replace('500', '50000'), revision })
}

/** As a pipeline would. Claude's own webhook is on its way already, and the other two platforms send none. */
async function askForScan({ url }: Service): Promise<void> {
  const body = '{}'
  const signature = signatureHeaders(new Webhook(KEYS.claudeWebhook), randomUUID(), body)
  const headers = { 'content-type': 'application/json', ...signature }
  const reply = await fetch(`${url}/webhooks/scan`, { method: 'POST', headers, body })
  if (reply.status !== 202) throw new UserError(`the service refused to scan: ${await reply.text()}`)
}

async function isClean(service: Service): Promise<boolean> {
  await service.idle()
  const { standing, targets } = await standings(service.engine())
  return standing.state === 'in_sync' && targets.length === 3 && targets.every(({ lastScan }) => lastScan?.readable)
}

/** From the alerts as a receiver gets them. One with a bad signature throws. */
function findings({ sink }: Sandbox, what: 'opened' | 'resolved'): Finding[] {
  const verifier = new Webhook(KEYS.claudeWebhook)
  return sink
    .received('ops')
    .map(({ body, headers }): DriftEvent => eventSchema.parse(verifier.verify(body, headers)))
    .flatMap((event) => (event.type === `driftwarden.finding.${what}` && 'changes' in event.data ? [event.data] : []))
}

function first<T>([one]: readonly T[]): T {
  if (one === undefined)
    throw new UserError('the tour stopped, since apply did not create all that examples/tour declares')
  return one
}
