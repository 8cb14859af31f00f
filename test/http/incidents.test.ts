import { describe, expect, it } from 'vitest'
import { stringify } from 'yaml'
import { pause } from '../../shared/usecases/commands/controls.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { DECLARED, NIGHTLY, WORKER, withIncidents } from '../incidents/rig.ts'
import { at } from '../support/declarations.ts'
import { createRig, READ, WRITE } from './rig.ts'

async function incident() {
  const rig = await createRig({ project: DECLARED.map((doc) => stringify(doc)).join('---\n') })
  const world = withIncidents(rig.world)
  await world.widen()
  const session = await world.start('worker', { vault_ids: [await world.idOf(at('vault', 'team'))] })
  return { ...rig, world, session }
}

describe('the API', () => {
  it('quarantines while paused, shows what that did, and releases', async () => {
    const { world, post, get, settle } = await incident()
    await pause(world.engine())
    expect((await post('quarantine', { address: WORKER, reason: 'a stranger' }, READ)).status).toBe(403)
    const { status, body } = await post('quarantine', { address: WORKER, reason: 'a stranger' })
    expect([status, body.warnings]).toEqual([202, []])
    expect((await get('quarantines')).body.quarantines).toMatchObject([{ address: WORKER, state: 'queued' }])
    await settle()
    expect([world.paused(), world.sessions.running()]).toEqual([['nightly'], []])
    expect((await get('quarantines')).body.quarantines).toMatchObject([
      { state: 'holding', paused: [NIGHTLY], running: [] },
    ])
    expect(world.events().at(-1)).toMatchObject({
      correlationid: body.trace,
      data: { action: 'quarantine', actor: 'api:write' },
    })

    const released = await post('release', { address: WORKER })
    // Its message is lost.
    world.runtime.queue.take()
    await world.scan()
    expect([world.paused(), (await get('quarantines')).body.quarantines]).toEqual([[], []])
    expect(world.events().find(({ data }) => data.action === 'release').correlationid).toBe(released.body.trace)
  })

  it('has a worker investigate, and ends that request in the history', async () => {
    const { world, post, get, settle, session } = await incident()
    const saved = async () => (await get(`investigation?address=${WORKER}`)).body.investigation
    expect(await saved()).toBeNull()
    const { trace } = (await post('investigate', { address: WORKER })).body
    await settle()
    expect(await saved()).toMatchObject({
      exposed: 1,
      sessions: [{ id: session }],
      secrets: ['default/secret/tracker-token'],
    })
    const { events } = await history(world.engine(), { address: WORKER, limit: 10 })
    expect(events.find(({ data }) => data.message === 'Found 1 exposed session.').correlationid).toBe(trace)
    expect((await get('status')).body.requests).toEqual([])
  })

  it('refuses what cannot work, and saves nothing', async () => {
    const { post, footprint } = await incident()
    const before = footprint()
    const replies = [
      await post('quarantine', { address: WORKER }),
      await post('quarantine', { address: at('agent', 'nobody'), reason: 'x' }),
      await post('investigate', { address: NIGHTLY }),
      await post('release', { address: WORKER }),
    ]
    expect(replies.map(({ status }) => status)).toEqual([400, 422, 422, 422])
    expect(footprint()).toEqual(before)
  })
})

it("shows the timeline on an agent's page, as text, with buttons for the write role alone", async () => {
  const { app, world, session, settle } = await incident()
  const headers = { 'sec-fetch-site': 'same-origin' }
  const submit = (path: string, fields, cookie = '') =>
    app.request(path, { method: 'POST', body: new URLSearchParams(fields), headers: { ...headers, cookie } })
  const signIn = async (token: string) => (await submit('/sign-in', { token })).headers.get('set-cookie').split(';')[0]
  const [reader, writer] = [await signIn(READ), await signIn(WRITE)]
  const page = async (cookie: string, path = `/resource?address=${WORKER}`) =>
    (await app.request(path, { headers: { cookie } })).text()
  await world.scan()

  expect((await page(reader)).replace(/<[^>]*>/g, '')).toMatch(
    new RegExp(
      `1 exposed session.*tracker-token.*Session ${session}.*Version 2, written by someone else.*Version 1, written by Driftwarden`,
      's',
    ),
  )
  expect(await page(reader)).not.toContain('/actions/quarantine')
  expect(await page(writer)).toContain('/actions/quarantine')
  await submit('/actions/quarantine', { address: WORKER, reason: '<img src=x>' }, writer)
  await settle()
  expect(world.sessions.running()).toEqual([])
  expect(await page(reader, '/')).toMatch(/In quarantine.*Stopped.*&lt;img src=x&gt;/s)
  expect(await page(writer)).toContain('/actions/release')
  await submit('/actions/release', { address: WORKER }, writer)
  await settle()
  expect(world.paused()).toEqual([])
})
