import { hash } from 'node:crypto'
import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { KEYS } from '../keys.ts'
import type { Clock } from '../server/clock.ts'
import { bearerToken, type Incoming } from '../server/incoming.ts'
import { refuse } from '../server/refusal.ts'
import { type Call, caller, dispatch, type Service } from '../server/service.ts'
import { Journal } from '../server/table.ts'
import { ACTIVITIES_PATH, listActivities } from './activities.ts'
import { checkHeaders, RateLimits } from './admission.ts'
import { api, errorBody } from './api.ts'
import { refreshOAuth } from './credentials.ts'
import { showDeployment } from './deployments.ts'
import { addFile } from './files.ts'
import { find } from './lifecycle.ts'
import { fire, type PausingError, type Run } from './runs.ts'
import { createAs, type Identity, skillForm } from './seed.ts'
import { type SessionControls, sessionControls } from './session-controls.ts'
import { settleSessions } from './session-life.ts'
import { addPrebuiltSkills } from './skills.ts'
import { ORGANIZATION_ID, type WebhookDelivery, Webhooks } from './webhooks.ts'
import { Ids, type Organization, type Secrets, Workspace } from './workspace.ts'

type Collection =
  'agents' | 'environments' | 'vaults' | 'credentials' | 'memory_stores' | 'skills' | 'deployments' | 'sessions'
type Rows = { [Name in Collection]: ReturnType<Workspace[Name]['all']> }

/** Looks into and acts on the workspace of `KEYS.claude`. */
export interface Claude {
  /** As replies and webhooks name it. It may be set. */
  workspaceId: string
  call: Call
  sessions: SessionControls
  /**
   * A create, such as `seed('/v1/agents', body, { id, version: 3 })`, whose result has the given id and version.
   * A skill's body is `{ display_name, files }`, with the text of each file by its path, such as `triage/SKILL.md`.
   */
  seed<Reply = Record<string, unknown>>(path: string, body: Record<string, unknown>, as: Identity): Promise<Reply>
  /** Copies, oldest first, with archived ones and without prebuilt skills. */
  all<Name extends Collection>(collection: Name): Rows[Name]
  /** The write-only values that a credential holds, by field, or that a deployment or its session holds, by repository URL. */
  secretsOf(id: string): Secrets
  /** The text of a custom skill's latest version, by path. */
  filesOf(skillId: string): Record<string, string>
  addFile(name: string): Beta.BetaFileMetadata
  /** The schedule fires, which it never does by itself. With something archived or gone, that pauses the deployment. */
  fire(deploymentId: string): Run
  /** A scheduled run fails, and the deployment stays active. */
  failRun(deploymentId: string): Run
  /** A scheduled run fails with an error such as `vault_archived_error`, which pauses the deployment. */
  pauseWithError(deploymentId: string, errorType: PausingError): Run
  refreshOAuth(credentialId: string): void
  failRefresh(credentialId: string): void
  onWebhook(listener: (delivery: WebhookDelivery) => void): () => void
}

export function createClaude(clock: Clock, quotas: boolean): { service: Service; controls: Claude } {
  const journal = new Journal()
  const webhooks = new Webhooks(clock)
  const organization: Organization = { clock, journal, webhooks, quotas, ids: new Ids(), activities: [] }
  const main = new Workspace('wrkspc_sandbox', organization)
  const workspaces = new Map<unknown, Workspace>([
    [KEYS.claude, main],
    [KEYS.claudeOtherWorkspace, new Workspace('wrkspc_other', organization)],
  ])
  for (const workspace of workspaces.values()) addPrebuiltSkills(workspace)
  // No stale read may go back to before the prebuilt skills.
  journal.forget()
  const limits = quotas ? new RateLimits(clock) : undefined

  const workspaceOf = (request: Incoming): Workspace | undefined =>
    workspaces.get(bearerToken(request) ?? request.headers.get('x-api-key'))
  let replies = 0

  const service: Service = {
    journal,
    errorBody,
    catchUp() {
      for (const workspace of workspaces.values()) settleSessions(workspace)
    },
    replyHeaders(request) {
      const workspace = workspaceOf(request)
      return {
        'request-id': `req_01${hash('sha1', String(++replies)).slice(0, 22)}`,
        ...(workspace && { 'anthropic-organization-id': ORGANIZATION_ID, 'anthropic-workspace-id': workspace.id }),
      }
    },
    answer(request) {
      if (request.path === ACTIVITIES_PATH) return listActivities(organization, request)
      const workspace = workspaceOf(request) ?? refuse(401, 'invalid API key')
      checkHeaders(request)
      limits?.spend(request)
      return dispatch(api, { request, workspace })
    },
  }

  const rows: { [Name in Collection]: () => Rows[Name] } = {
    agents: () => main.agents.all(),
    environments: () => main.environments.all(),
    vaults: () => main.vaults.all(),
    credentials: () => main.credentials.all(),
    memory_stores: () => main.memory_stores.all(),
    skills: () => main.skills.all().filter((skill) => skill.source.type === 'custom'),
    deployments: () => main.deployments.all().map((deployment) => showDeployment(main, deployment)),
    sessions: () => main.sessions.all(),
  }

  function write<Result>(change: () => Result): Result {
    journal.begin()
    return change()
  }

  const answer: Service['answer'] = (request) => dispatch(api, { request, workspace: main })
  const call = caller({ ...service, answer }, {})

  const controls: Claude = {
    get workspaceId() {
      return main.id
    },
    set workspaceId(id) {
      main.id = id
    },
    call,
    sessions: sessionControls(main, call),
    seed(path, body, identity) {
      const callAs = caller({ ...service, answer: (request) => createAs(main, identity, () => answer(request)) }, {})
      return callAs('POST', path, path === '/v1/skills' ? skillForm(body) : body)
    },
    all: (collection) => structuredClone(rows[collection]()),
    secretsOf: (id) => ({ ...main.secrets.get(id) }),
    filesOf: (id) => ({ ...main.skillFiles.get(find(main.skills, id).latest_version_id) }),
    addFile: (name) => write(() => addFile(main, { name, type: 'text/plain', content: Buffer.from(name) })),
    fire: (id) => write(() => fire(main, id)),
    failRun: (id) => write(() => fire(main, id, 'session_rate_limited_error')),
    pauseWithError: (id, errorType) => write(() => fire(main, id, errorType)),
    refreshOAuth: (id) => write(() => refreshOAuth(main, id)),
    failRefresh: (id) => main.announce('refresh_failed', find(main.credentials, id)),
    onWebhook: webhooks.listeners.add,
  }
  return { service, controls }
}
