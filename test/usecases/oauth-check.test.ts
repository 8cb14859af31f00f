import { describe, expect, it } from 'vitest'
import { hint } from '../../shared/platforms/claude/hints.ts'
import { diagnosisOf } from '../../shared/platforms/claude/oauth-diagnosis.ts'
import { checkCredential } from '../../shared/usecases/commands/check.ts'
import { pause } from '../../shared/usecases/commands/controls.ts'
import { at, credential, vault } from '../support/declarations.ts'
import { appliedWorld } from '../support/world.ts'

const refresh = (status: string, status_code?: number) => ({ status, http_response: status_code && { status_code } })

it.each([
  ['invalid', refresh('failed', 400), false, 'answers 400. Authorise again'],
  ['invalid', refresh('no_refresh_token'), false, 'refuses its OAuth token. Authorise again'],
  ['invalid', refresh('succeeded'), false, 'refuses its OAuth token. Authorise again'],
  ['invalid', refresh('failed', 503), false, 'Do not authorise again yet'],
  ['unknown', refresh('connect_error'), false, 'Do not authorise again yet'],
  ['unknown', null, false, 'cannot tell'],
  ['valid', null, true, 'its access token still works'],
  ['unknown', refresh('succeeded'), true, undefined],
])('reads %s with the refresh %j', (status, refresh, works, trouble) => {
  expect(diagnosisOf({ status, refresh })).toEqual({ works, trouble: trouble && expect.stringContaining(trouble) })
})

describe('an OAuth credential whose refresh failed', () => {
  const ADDRESS = at('credential', 'c')
  const path = /mcp_oauth_validate$/
  const docs = (rest = {}) => [
    vault(),
    credential(
      'c',
      { type: 'mcp_oauth', mcp_server_url: 'https://c.example.com', access_token: { secret: 'key' } },
      rest,
    ),
  ]

  async function failing() {
    const world = await appliedWorld(docs(), { targets: ['prod'], secrets: { key: 'canary-access-token' } })
    const [vault_id, id] = (await world.idOf(ADDRESS)).split('/')
    async function webhook() {
      const only = hint({ data: { type: 'vault_credential.refresh_failed', id, vault_id } }, ['claude.credential'])
      await world.runtime.queue.send([{ type: 'scan', scope: 'prod', only, trace: 'hook' }])
      return (await world.settled({})).remaining
    }
    const answer = (body: object) => world.sandbox.fault({ path, status: 200, body })
    return { world, webhook, answer }
  }

  it('is tried on the webhook and by no scan, until a person finds that it works', async () => {
    const { world, webhook, answer } = await failing()
    const mend = answer({ status: 'invalid', refresh: refresh('failed', 400) })
    expect(await webhook()).toMatchObject([{ type: 'unhealthy', message: expect.stringContaining('Authorise again') }])
    expect([await world.drift(), world.writes()]).toMatchObject([[{ type: 'unhealthy' }], [{}]])
    expect(await checkCredential(world.engine(), ADDRESS)).toMatchObject({ works: false })
    mend()
    expect(await world.settled(await checkCredential(world.engine(), ADDRESS))).toMatchObject({
      works: true,
      remaining: [],
    })
  })

  it('has no finding if that refreshes it', async () => {
    const { webhook, answer } = await failing()
    answer({ status: 'valid', refresh: refresh('succeeded') })
    expect(await webhook()).toEqual([])
  })

  it.each([
    ['the target is paused', (world) => pause(world.engine()), 0],
    ['it is only observed', (world) => world.declare(docs({ policy: { mode: 'observe' } })), 0],
    ['the platform does not answer', (world) => world.sandbox.fault({ path, status: 500 }), 1],
  ])("keeps the webhook's word when %s", async (_, arrange, calls) => {
    const { world, webhook } = await failing()
    await arrange(world)
    expect(await webhook()).toMatchObject([{ message: expect.stringContaining('could not refresh') }])
    expect(world.writes()).toHaveLength(calls)
  })
})
