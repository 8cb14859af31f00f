import { type Declared, RESOURCES } from './resources.ts'
import type { Setup } from './scenario.ts'

/** Nothing listens here: the sandbox is called in this process. */
export const ENDPOINT = 'http://127.0.0.1:9'
export const OVERLAP_MINUTES = 10
/** A window is open for this much of each hour, from its start. */
export const WINDOW_MINUTES = 40

/** What goes in the bundle `side`, where there are two. */
const ON_THE_SIDE = ['notes', 'route']
const NAMED_BY_DISPLAY_NAME = ['vaults', 'credentials', 'skills']

export interface Policy {
  mode?: 'auto' | 'manual' | 'observe'
  prune?: Setup['prune']
}

const ISSUERS = {
  random: { type: 'random' },
  http: { type: 'http', url: `${ENDPOINT}/issuer`, key: { secret: 'issuer-key' } },
  oauth2: {
    type: 'oauth2',
    token_url: `${ENDPOINT}/oauth/token`,
    revocation_url: `${ENDPOINT}/oauth/revoke`,
    client_id: 'sandbox-dummy-client',
    client_secret: { secret: 'client-secret' },
  },
}

/** The declarations as the team has them, and the plain facts about them that the checks need. */
export class Project {
  readonly declared = new Map<string, Declared>()
  readonly source?: Setup['source']
  readonly isOAuth: boolean
  /** The one secret of this project, if it has one. */
  secret?: { name: string; movedFrom?: string }
  /** The bundle that has the secret. */
  bundle = 'default'
  /** What has since been written over the policy in the config. */
  override: Policy = {}
  version = 1
  skillId?: string
  readonly #renames = new Map<string, { name: string; movedFrom: string }>()
  readonly #onTwin = new Set<string>()

  constructor(readonly setup: Setup) {
    for (const name of setup.resources) this.declare(name)
    const name = setup.resources.map((name) => RESOURCES[name].secret).find(Boolean)
    this.isOAuth = name === 'oauth'
    this.secret = name && { name }
    this.source = name && (this.isOAuth ? 'supplied' : setup.source)
  }

  get location() {
    return `bundles/${this.bundle}/${this.secret?.name}`
  }

  get secretAddress() {
    return `${this.bundle}/secret/${this.secret?.name}`
  }

  get bundles() {
    return [...new Set([this.bundle, ...this.setup.resources.map((name) => this.bundleOf(name))])]
  }

  declare(name: string) {
    for (const needed of RESOURCES[name].needs ?? []) this.declare(needed)
    if (!this.declared.has(name)) this.declared.set(name, { note: 'first', url: 'https://mcp.example.com/first' })
  }

  undeclare(name: string) {
    this.declared.delete(name)
    for (const other of this.declared.keys()) if (RESOURCES[other].needs?.includes(name)) this.undeclare(other)
  }

  /** Gives its declaration another name, or its first one back. The name on the platform stays. */
  rename(name: string) {
    this.#renames.set(name, renamed(this.#nameOf(name)))
  }

  renameSecret() {
    this.secret = renamed(this.secret.name)
  }

  /** Moves its declaration to the other target on the same workspace. */
  handOver(name: string) {
    if (!this.#onTwin.delete(name)) this.#onTwin.add(name)
  }

  bundleOf(name: string) {
    return this.setup.bundles === 2 && ON_THE_SIDE.includes(name) ? 'side' : this.bundle
  }

  targetOf(name: string) {
    if (!RESOURCES[name].collection) return 'gateway'
    return this.#onTwin.has(name) ? 'twin' : 'prod'
  }

  addressOf(name: string) {
    return `${this.targetOf(name)}/${RESOURCES[name].kind}/${this.#nameOf(name)}`
  }

  /** What it has while it is declared. */
  policyOf(name: string, override = this.override): Policy {
    return { ...this.#filePolicy(override), ...this.#ownPolicy(name) }
  }

  config() {
    const { resources, twin, window, recreate } = this.setup
    const target = (platform: string) => ({ platform, endpoint: ENDPOINT, token: { secret: platform } })
    const targets = Object.fromEntries(
      resources.map((name) =>
        RESOURCES[name].collection ? ['prod', target('claude')] : ['gateway', target('pistra')],
      ),
    )
    if (twin) targets.twin = target('claude')
    if (this.source === 'halos') targets.fleet = target('halos')
    const hours = window ? { cron: '0 * * * *', duration: `${WINDOW_MINUTES}m` } : undefined
    return {
      targets,
      bundles: Object.fromEntries(this.bundles.map((name) => [name, { path: name, targets: Object.keys(targets) }])),
      policy: { ...this.#filePolicy(this.override), recreate, window: hours },
      alerts: { ops: { type: 'webhook', url: `${ENDPOINT}/sink/ops`, key: { secret: 'hook' }, min_severity: 'low' } },
    }
  }

  documents(bundle: string) {
    const names = { secret: this.secret?.name, ref: (name: string) => ({ ref: this.#nameOf(name) }) }
    const resources = [...this.declared]
      .filter(([name]) => this.bundleOf(name) === bundle)
      .map(([name, declared]) => {
        const { kind, collection, spec } = RESOURCES[name]
        const label = collection && { [NAMED_BY_DISPLAY_NAME.includes(collection) ? 'display_name' : 'name']: name }
        const metadata = collection && collection !== 'skills' ? { note: declared.note } : undefined
        return {
          kind,
          name: this.#nameOf(name),
          moved_from: this.#renames.get(name)?.movedFrom,
          id: name === 'guide' ? this.skillId : undefined,
          target: this.targetOf(name),
          policy: this.#ownPolicy(name),
          spec: { ...spec?.(declared, names), ...label, metadata },
        }
      })
    return this.secret && bundle === this.bundle ? [...resources, this.#secretDocument()] : resources
  }

  #nameOf(name: string) {
    return this.#renames.get(name)?.name ?? name
  }

  #filePolicy(override: Policy): Policy {
    const { mode, prune, policyIn } = this.setup
    return { ...(policyIn === 'config' && { mode: mode === 'mixed' ? 'auto' : mode, prune }), ...override }
  }

  #ownPolicy(name: string): Policy {
    const { mode, prune, policyIn, resources } = this.setup
    if (name === 'watched') return { mode: 'observe' }
    const own = mode === 'mixed' ? (resources.indexOf(name) % 2 === 0 ? 'auto' : 'manual') : mode
    if (policyIn === 'declarations') return { mode: own, prune }
    return mode === 'mixed' && own === 'manual' ? { mode: own } : {}
  }

  #secretDocument() {
    const { secret, source, version } = this
    const head = {
      name: secret.name,
      moved_from: secret.movedFrom,
      policy: { mode: this.setup.mode === 'manual' ? 'manual' : 'auto' },
    }
    const canVerify = this.setup.verify && (source === 'oauth2' || source === 'halos')
    const spec = {
      version,
      overlap: `${OVERLAP_MINUTES}m`,
      verify: canVerify ? { url: `${ENDPOINT}/verify` } : undefined,
    }
    if (source === 'halos') return { kind: 'halos.token', ...head, spec: { ...spec, role: 'viewer', ttl: '48h' } }
    const issuer = ISSUERS[source]
    return { kind: 'secret', ...head, spec: { ...spec, issuer, every: issuer && '24h' } }
  }
}

function renamed(name: string) {
  return { name: name.endsWith('-b') ? name.slice(0, -2) : `${name}-b`, movedFrom: name }
}
