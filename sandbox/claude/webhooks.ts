import { Webhook } from 'standardwebhooks'
import { KEYS } from '../keys.ts'
import type { Clock } from '../server/clock.ts'
import { Listeners } from '../server/listeners.ts'

export const ORGANIZATION_ID = 'org_sandbox'

export interface WebhookDelivery {
  body: string
  headers: Record<string, string>
}

/** Whatever is not here happens in silence: updates to vaults, credentials and stores, and all of skills and files. */
const EVENTS: Record<string, string[]> = {
  agent: ['created', 'updated', 'archived'],
  environment: ['created', 'updated', 'archived', 'deleted'],
  vault: ['created', 'archived', 'deleted'],
  vault_credential: ['created', 'archived', 'deleted', 'refresh_failed'],
  memory_store: ['created', 'archived', 'deleted'],
  deployment: ['created', 'updated', 'paused', 'unpaused', 'archived'],
  deployment_run: ['started', 'succeeded', 'failed'],
  session: ['status_run_started', 'status_idled', 'status_rescheduled', 'status_terminated', 'updated', 'deleted'],
}

export class Webhooks {
  readonly listeners = new Listeners<WebhookDelivery>()
  #sent = 0

  constructor(private readonly clock: Clock) {}

  send(workspaceId: string, action: string, subject: { type: string; id: string; vault_id?: string }): void {
    if (!this.listeners.any || !EVENTS[subject.type]?.includes(action)) return
    const id = `event_01${String(++this.#sent).padStart(22, '0')}`
    const data = {
      type: `${subject.type}.${action}`,
      id: subject.id,
      vault_id: subject.vault_id,
      [`${subject.type}_id`]: subject.id,
      organization_id: ORGANIZATION_ID,
      workspace_id: workspaceId,
    }
    const body = JSON.stringify({ type: 'event', id, created_at: this.clock.now().toISOString(), data })
    // Verifiers hold this against the wall clock, however far the sandbox's own has been moved.
    const sentAt = new Date()
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': String(Math.floor(sentAt.getTime() / 1000)),
      'webhook-signature': new Webhook(KEYS.claudeWebhook).sign(id, sentAt, body),
    }
    this.listeners.tell({ body, headers })
  }
}
