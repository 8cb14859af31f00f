import { createSandbox } from '../../sandbox/sandbox.ts'
import { REPOSITORY, RESOURCES } from './resources.ts'

const ELSEWHERE = 'elsewhere.example.com'
const SEALED = '/admin/v1/secrets/sealed'
const COLLECTIONS = ['agents', 'environments', 'memory_stores', 'vaults', 'credentials', 'deployments', 'skills']

/** What is really there, read from inside the stand-ins. */
export interface Row {
  id: string
  name: string
  path: string
  note?: string
  url?: string
  /** The ids of what it belongs to or runs with. */
  uses: string[]
  /** The write-only value that it holds, and the refresh token beside it. */
  holds?: string
  refresh?: string
  /** A secret sent to it would go somewhere that nobody declared. */
  redirected?: boolean
  /** Its own version, or that of what it runs with. */
  version?: number | string
  /** Someone has paused it in the Console. */
  stopped?: boolean
}

export interface SessionRow {
  id: string
  agent: string
  /** It runs an agent, or a version of one, that nobody declared. */
  isExposed: boolean
}

/** The stand-ins, an endpoint for the `http` issuer, and someone who changes them by hand. */
export class Platforms {
  readonly sandbox
  /** The `http` issuer's values by id, and the ids that it has been told to revoke. */
  readonly issued = new Map<string, string>()
  readonly revoked = new Set<string>()
  /** When each platform last changed, since only a read soon after that may be stale. */
  readonly changedAt = new Map<string, number>()
  readonly #tamperedVersions = new Set<string>()
  readonly #collections: string[]
  readonly #now: () => Date
  readonly #past: { since: number; rows: Row[] }[] = []
  #rows?: Row[]
  #unmanagedAgent?: string
  #forSessions?: string

  constructor(now: () => Date, resources: string[]) {
    this.#now = now
    this.#collections = COLLECTIONS.filter((collection) =>
      resources.some((name) => RESOURCES[name].collection === collection),
    )
    this.sandbox = createSandbox({ now })
    this.sandbox.recording = false
  }

  /** An agent that nobody declares, and an agent and a skill that another tool owns. */
  async populate(resources: string[]) {
    const create = (name: string) =>
      this.sandbox.claude.call('POST', '/v1/agents', { name, model: 'claude-opus-4-7', metadata: { note: 'first' } })
    if (resources.includes('helper')) this.#unmanagedAgent = (await create('unmanaged')).id
    if (resources.includes('watched')) await create('watched')
    if (resources.includes('guide')) await this.#change('POST', '/v1/skills', skillFiles())
    this.changed('/v1')
  }

  async fetch(url: string, init: RequestInit) {
    if (!url.endsWith('/issuer')) return this.sandbox.fetch(url, init)
    const { action, id } = JSON.parse(String(init.body))
    if (action === 'revoke') this.revoked.add(id)
    else if (!this.issued.has(id)) this.issued.set(id, `issued-over-http-${this.issued.size}-value`)
    return Response.json(action === 'revoke' ? {} : { value: this.issued.get(id) })
  }

  changed(path: string) {
    // No read shows a sealed value, so none lags behind one.
    if (path !== SEALED) this.changedAt.set(platformOf(path), this.#now().getTime())
    this.#rows = undefined
    this.#past.push({ since: this.#now().getTime(), rows: this.rows })
  }

  /** Each state that anything was in, at some moment of this stretch. */
  rowsBetween(from: number, to: number) {
    const past = this.#past.filter(({ since }, index) => since <= to && !(this.#past[index + 1]?.since < from))
    return past.flatMap(({ rows }) => rows)
  }

  /** All that is live and not archived. */
  get rows() {
    this.#rows ??= [...this.#collections.flatMap((collection) => this.#claudeRows(collection)), ...this.#pistraRows()]
    return this.#rows
  }

  named(name: string) {
    return this.rows.filter((row) => row.name === name)
  }

  /** The values of the `http` issuer and the ids of the Halos tokens that still work. */
  get liveTokens(): string[] {
    return [
      ...[...this.issued.values()].filter((value) => this.accepts(value)),
      ...this.sandbox.halos.tokens().flatMap(({ id, revoked, expired }) => (revoked || expired ? [] : id)),
    ]
  }

  /** Whether its issuer would take it, for a value that came from one. */
  accepts(value: string) {
    const id = [...this.issued].find(([, issued]) => issued === value)?.[0]
    if (id) return !this.revoked.has(id)
    if (value.startsWith('halo_sat_')) return this.sandbox.halos.accepts(value)
    return !value.startsWith('sandbox_oauth_') || this.sandbox.issuers.accepts(value)
  }

  async tamper({ name, id, path }: Row, note = `tampered-${this.#past.length}`) {
    if (name === 'route') {
      const { document, revision } = await this.sandbox.pistra.call('GET', path)
      const edited = document.replace(/description: [^\n,}]*/, 'description: tampered')
      await this.sandbox.pistra.call('PUT', path, { document: edited, revision })
      return this.changed(path)
    }
    const { version } = await this.#change('POST', path, { metadata: { note } })
    if (version) this.#tamperedVersions.add(`${id}@${version}`)
  }

  archive = ({ path }: Row) => this.#change('POST', `${path}/archive`)
  delete = ({ path }: Row) => this.#change('DELETE', path)
  stop = ({ path }: Row) => this.#change('POST', `${path}/pause`)
  upload = ({ path }: Row) => this.#change('POST', `${path}/versions`, skillFiles())

  overwrite({ name, path }: Row) {
    const auth =
      name === 'bearer'
        ? { type: 'static_bearer', token: 'overwritten' }
        : { type: 'environment_variable', secret_value: 'overwritten' }
    return this.#change('POST', path, { auth })
  }

  redirect({ name, path }: Row) {
    const auth = { type: 'environment_variable', networking: { type: 'limited', allowed_hosts: [ELSEWHERE] } }
    return this.#change('POST', path, name === 'nightly' ? { agent: this.#unmanagedAgent } : { auth })
  }

  /** One on each agent, and a run of the deployment by hand. `slowly` puts each in a long tool call. */
  async startSessions(slowly: boolean) {
    const { claude } = this.sandbox
    // Sessions get an environment of their own, so that none keeps a declared one in use.
    this.#forSessions ??= (await this.#change('POST', '/v1/environments', { name: 'sessions' })).id
    const ids = []
    for (const { id } of [...this.named('helper'), ...this.named('unmanaged')])
      ids.push((await claude.sessions.start({ agent: id, environment_id: this.#forSessions })).id)
    // A run that fails would be reported until the next one.
    const canRun = ({ uses }: Row) => uses.every((id) => this.rows.some((row) => row.id === id))
    for (const { path } of this.named('nightly').filter(canRun))
      ids.push((await claude.call('POST', `${path}/run`)).session_id)
    if (slowly) for (const id of ids.filter(Boolean)) claude.sessions.callTool(id, 30_000)
    this.changed('/v1')
  }

  session(id: string): SessionRow {
    const { agent } = this.sandbox.claude.all('sessions').find((session) => session.id === id)
    return { id, agent: agent.id, isExposed: this.#isForeign(agent) }
  }

  runningSessions() {
    return this.sandbox.claude.sessions.running().map((id) => this.session(id))
  }

  #isForeign({ id, version }) {
    return id === this.#unmanagedAgent || this.#tamperedVersions.has(`${id}@${version}`)
  }

  async #change(method: string, path: string, body?: object) {
    const reply = await this.sandbox.claude.call(method, path, body)
    this.changed(path)
    return reply
  }

  #claudeRows(collection: string): Row[] {
    const { claude } = this.sandbox
    const live = claude.all(collection).filter(({ archived_at }) => !archived_at)
    return live.map(({ id, name, display_name, metadata, vault_id, auth, agent, environment_id, ...rest }) => {
      const [skill] = rest.skills ?? []
      const secrets = claude.secretsOf(id)
      return {
        id,
        name: name ?? display_name,
        path: `/v1/${vault_id ? `vaults/${vault_id}/` : ''}${collection}/${id}`,
        note: metadata?.note,
        url: auth?.type === 'static_bearer' ? auth.mcp_server_url : undefined,
        uses: [vault_id, agent?.id, environment_id, skill?.skill_id].filter(Boolean),
        holds: secrets.token ?? secrets.secret_value ?? secrets.access_token ?? secrets[REPOSITORY],
        refresh: secrets.refresh_token,
        version: skill?.version ?? rest.version ?? agent?.version,
        stopped: rest.status === 'paused',
        redirected: agent ? this.#isForeign(agent) : auth?.networking?.allowed_hosts.includes(ELSEWHERE),
      }
    })
  }

  #pistraRows(): Row[] {
    const holds = this.sandbox.pistra.sealed('sealed')
    const note = this.sandbox.pistra.document('driftwarden')?.match(/description: "?([\w-]+)/)?.[1]
    return [
      holds && { id: 'sealed', name: 'sealed', path: SEALED, uses: [], holds },
      note && { id: 'route', name: 'route', path: '/admin/v1/config/sources/driftwarden', uses: [], note },
    ].filter(Boolean)
  }
}

function skillFiles() {
  const form = new FormData()
  form.append('files[]', new File(['---\nname: guide\ndescription: A guide.\n---\n'], 'guide/SKILL.md'))
  return form
}

/** The stand-ins share a host, and differ in the first part of the path. */
export const platformOf = (path: string) => path.split('/')[1]
