import { describe, expect, it } from 'vitest'
import { claude } from '../../../shared/platforms/claude/platform.ts'
import { direct } from './direct.ts'

const EVENTS = {
  agent: ['created', 'updated', 'archived', 'deleted'],
  environment: ['created', 'updated', 'archived', 'deleted'],
  vault: ['created', 'archived', 'deleted'],
  memory_store: ['created', 'archived', 'deleted'],
  deployment: ['created', 'updated', 'paused', 'unpaused', 'archived', 'deleted'],
  deployment_run: ['started', 'succeeded', 'failed'],
}

describe('a webhook', () => {
  it.each(Object.entries(EVENTS).flatMap(([subject, actions]) => actions.map((action) => [subject, action])))(
    'of %s.%s points at its subject',
    (subject, action) => {
      const data = { type: `${subject}.${action}`, id: 'deprecated', [`${subject}_id`]: 'some_01A' }
      expect(claude.hint({ data })).toEqual({ kind: `claude.${subject}`, id: 'some_01A' })
      expect(claude.hint({ data: { type: data.type, id: 'some_01B' } })).toEqual({
        kind: `claude.${subject}`,
        id: 'some_01B',
      })
    },
  )

  it.each(['created', 'archived', 'deleted', 'refresh_failed'])(
    'of vault_credential.%s points at the credential in its vault',
    (action) => {
      const data = { type: `vault_credential.${action}`, vault_id: 'vlt_1', vault_credential_id: 'vcrd_1' }
      const trouble = action === 'refresh_failed' ? expect.stringContaining('could not refresh') : undefined
      expect(claude.hint({ data })).toEqual({ kind: 'claude.credential', id: 'vlt_1/vcrd_1', trouble })
      expect(claude.hint({ data: { type: data.type, vault_id: 'vlt_1', id: 'vcrd_1' } })).toEqual(claude.hint({ data }))
    },
  )

  it.each([
    null,
    'text',
    { data: [] },
    { data: { type: 7 } },
    { data: { type: 'session.created', session_id: 'sesn_1' } },
    { data: { type: 'constructor.created' } },
    { data: { type: 'vault_credential.created', vault_id: 'vlt_1' } },
    { data: { type: 'agent.updated', id: 'a/archive' } },
    ...['', '..', 'a/archive', 'a?b', 'a%2Fb', 'a\n', 'a'.repeat(200), 7].map((agent_id) => ({
      data: { type: 'agent.updated', agent_id },
    })),
  ])('with the body %j points nowhere', (body) => {
    expect(claude.hint(body)).toBeUndefined()
  })

  it('about a run is followed to its deployment', async () => {
    const { sandbox, client, create, deployable } = await direct()
    const { id } = await create('deployment', await deployable())
    const bodies = []
    sandbox.claude.onWebhook(({ body }) => bodies.push(JSON.parse(body)))
    sandbox.claude.failRun(id)
    expect(await claude.follow(client, claude.hint(bodies.at(-1)))).toEqual({ kind: 'claude.deployment', id })
    expect(await claude.follow(client, { kind: 'claude.deployment_run', id: 'drun_gone' })).toBeUndefined()
  })
})
