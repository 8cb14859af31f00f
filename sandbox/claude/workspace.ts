import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import type { Clock } from '../server/clock.ts'
import type { Env } from '../server/service.ts'
import { type Journal, Table } from '../server/table.ts'
import type { Model } from './agent-model.ts'
import type { McpServer, Tool } from './agent-tools.ts'
import { Timetable } from './schedule.ts'
import type { Webhooks } from './webhooks.ts'

export type Secrets = Record<string, string>
export type ClaudeEnv = Env<{ workspace: Workspace }>

export interface Agent {
  type: 'agent'
  id: string
  version: number
  name: string
  model: Model
  description: string | null
  system: string | null
  execution_identity: { type: 'service_account' } | { type: 'aws_role'; role_arn: string }
  tools: Tool[]
  mcp_servers: McpServer[]
  skills: { type: 'anthropic' | 'custom'; skill_id: string; version: string }[]
  multiagent: Beta.BetaManagedAgentsMultiagent | null
  metadata: Record<string, string>
  created_at: string
  updated_at: string
  archived_at: string | null
}

export type Session = Beta.BetaManagedAgentsSession

export interface SessionEvent {
  id: string
  type: string
  session_id: string
  created_at: string
  processed_at: string | null
  workflow_run_id?: string
  content?: unknown
}

/** What a session is doing that no reply shows. */
interface Work {
  /** A tool call is in hand until then, and an interrupt waits for it. */
  busyUntil?: string
  interrupted?: true
}

/** A record of the activity feed. It holds neither the version nor what changed. */
interface Activity {
  id: string
  type: string
  created_at: string
  actor: { type: string; [field: string]: string }
  organization_uuid: string
  workspace_id: string
  agent_id: string
}

/** Hands out ids in order, unless some were given for the call in hand. */
export class Ids {
  #issued = 0
  #given: string[] = []

  next(prefix: string): string {
    return this.#given.shift() ?? `${prefix}_01${String(++this.#issued).padStart(22, '0')}`
  }

  /** `make` must take its ids before it first awaits. */
  giving<T>(ids: string[], make: () => T): T {
    this.#given = ids
    try {
      return make()
    } finally {
      this.#given = []
    }
  }
}

/** What the workspaces of one organization share. */
export interface Organization {
  clock: Clock
  journal: Journal
  webhooks: Webhooks
  quotas: boolean
  ids: Ids
  activities: Activity[]
}

export class Workspace {
  readonly agents: Table<Agent>
  readonly agentVersions: Table<Agent>
  readonly environments: Table<Beta.BetaEnvironment>
  readonly vaults: Table<Beta.BetaManagedAgentsVault>
  readonly credentials: Table<Beta.Vaults.BetaManagedAgentsCredential>
  readonly memory_stores: Table<Beta.BetaManagedAgentsMemoryStore>
  readonly skills: Table<Beta.BetaSkill>
  readonly skillVersions: Table<Beta.Skills.BetaSkillVersion>
  readonly deployments: Table<Beta.BetaManagedAgentsDeployment>
  readonly runs: Table<Beta.BetaManagedAgentsDeploymentRun>
  readonly files: Table<Beta.BetaFileMetadata>
  readonly sessions: Table<Session>
  readonly sessionEvents: Table<SessionEvent>
  readonly sessionWork = new Map<string, Work>()
  /** Write-only values by their holder's id: kept apart, so that no reply can carry one. */
  readonly secrets = new Map<string, Secrets>()
  /** Uploaded text by skill version id, then by path. */
  readonly skillFiles = new Map<string, Record<string, string>>()
  readonly timetable: Timetable

  constructor(
    public id: string,
    readonly organization: Organization,
  ) {
    const { journal, clock } = organization
    this.agents = new Table(journal)
    this.agentVersions = new Table(journal, (agent) => [agent.id])
    this.environments = new Table(journal)
    this.vaults = new Table(journal)
    this.credentials = new Table(journal, (credential) => [credential.vault_id])
    this.memory_stores = new Table(journal)
    this.skills = new Table(journal)
    this.skillVersions = new Table(journal, (version) => [version.skill_id])
    this.deployments = new Table(journal, (deployment) => [deployment.agent.id, deployment.environment_id])
    this.runs = new Table(journal, (run) => [run.deployment_id])
    this.files = new Table(journal)
    this.sessions = new Table(journal, (session) => [session.agent.id])
    this.sessionEvents = new Table(journal, (event) => [event.session_id])
    this.timetable = new Timetable(clock)
  }

  stamp(): string {
    return this.organization.clock.stamp()
  }

  newId(prefix: string): string {
    return this.organization.ids.next(prefix)
  }

  /** The fields that every archivable object starts with. */
  newRow(prefix: string): { id: string; created_at: string; updated_at: string; archived_at: null } {
    const now = this.stamp()
    return { id: this.newId(prefix), created_at: now, updated_at: now, archived_at: null }
  }

  announce(action: string, subject: { type: string; id: string; vault_id?: string }): void {
    this.organization.webhooks.send(this.id, action, subject)
  }
}
