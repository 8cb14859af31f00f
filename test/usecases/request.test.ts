import { describe, expect, it } from 'vitest'
import { requestReconcile, requestRevocation, requestRotation } from '../../shared/usecases/commands/request.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { listSecrets } from '../../shared/usecases/queries/list-secrets.ts'
import { createRig, PROJECT } from '../http/rig.ts'

const TRIAGE = 'prod/claude.agent/triage'
const TOKEN = { name: 'tracker-token' }

async function setUp() {
  const rig = await createRig()
  const asker = () => rig.world.engine({ actor: 'api:write' })
  const generation = async () => (await listSecrets(asker())).find(({ name }) => name === TOKEN.name).generation
  const held = async () =>
    rig.world.sandbox.claude.secretsOf((await rig.world.idOf('prod/claude.credential/tracker')).split('/')[1]).token
  return { ...rig, asker, generation, held }
}

describe('a request to reconcile', () => {
  it('mends a manual resource in the name of whoever asked', async () => {
    const { world, tamper, asker, settle } = await setUp()
    await tamper('triage', { system: 'Ramble.' })
    await world.scan()
    world.clock.advance(1)
    await requestReconcile(asker(), TRIAGE)
    expect((await settle()).remaining).toEqual([])
    expect((await history(asker(), { address: TRIAGE, limit: 3 })).events).toMatchObject([
      { type: 'driftwarden.finding.resolved' },
      { type: 'driftwarden.reconcile.applied', data: { actor: 'api:write' } },
      { type: 'driftwarden.audit', data: { actor: 'api:write', action: 'reconcile' } },
    ])
  })

  it('archives nothing, even where the policy prunes', async () => {
    const { world, asker, settle } = await setUp()
    await world.declare(`${PROJECT}---\n{ kind: claude.vault, name: old, policy: { prune: true }, spec: {} }`)
    await world.apply()
    await world.declare(PROJECT)
    world.writes()
    await requestReconcile(asker(), 'prod')
    expect([(await settle()).remaining, world.writes()]).toMatchObject([[{ type: 'orphaned' }], []])
  })

  it('is saved with its audit event in one write, and asking again piles nothing up', async () => {
    const { world, asker, footprint } = await setUp()
    const before = footprint().puts
    await requestReconcile(asker(), 'prod')
    expect(footprint().puts).toBe(before + 1)
    const again = await requestReconcile(asker(), 'prod')
    expect((await world.engine().ledger.read('targets/prod')).requests).toEqual([again])
  })

  it('is found by the next scan if its message is lost', async () => {
    const { world, tamper, asker } = await setUp()
    await tamper('triage', { system: 'Ramble.' })
    await requestReconcile(asker(), TRIAGE)
    world.runtime.queue.take()
    expect((await world.scan()).remaining).toEqual([])
  })
})

describe.each([
  ['rotate', (engine) => requestRotation(engine, TOKEN)],
  ['revoke', (engine) => requestRevocation(engine, TOKEN, 'pasted in a ticket')],
])('a request to %s', (_, ask) => {
  it('makes and delivers one new value, though it is sent twice', async () => {
    const { world, asker, settle, generation, held } = await setUp()
    const first = await held()
    await ask(asker())
    await ask(asker())
    expect(await settle()).toMatchObject({ errors: [], remaining: [] })
    expect(await generation()).toBe(2)
    expect(await held()).toBe(await world.secret(TOKEN.name))
    expect(await held()).not.toBe(first)
  })

  it('is found by the next scan if its message is lost', async () => {
    const { world, asker, generation } = await setUp()
    await ask(asker())
    world.runtime.queue.take()
    await world.scan()
    expect(await generation()).toBe(2)
  })
})

it('refuses what cannot work, and saves nothing', async () => {
  const { world, asker, footprint } = await setUp()
  await world.declare(`${PROJECT}
---
{ kind: claude.vault, name: theirs, policy: { mode: observe }, spec: {} }
---
{ kind: secret, name: watched, policy: { mode: observe }, spec: {} }
---
{ kind: secret, name: unset, spec: {} }`)
  const before = footprint()
  const cases = [
    [() => requestReconcile(asker(), 'prd'), 'did you mean prod?'],
    [() => requestReconcile(asker(), 'prod/claude.agent/triag'), `did you mean ${TRIAGE}?`],
    [() => requestReconcile(asker(), 'gateway'), 'nothing is declared'],
    [() => requestReconcile(asker(), 'prod/claude.vault/theirs'), 'observe mode'],
    [() => requestReconcile(asker(), 'fleet/halos.token/dashboard'), 'signed-in person'],
    [() => requestRotation(asker(), { name: 'dashboard' }), 'driftwarden rotate dashboard'],
    [() => requestRotation(asker(), { name: 'tracker-tokn' }), 'did you mean tracker-token?'],
    [() => requestRotation(asker(), { name: 'watched' }), 'observe mode'],
    [() => requestRotation(asker(), { name: 'unset' }), 'driftwarden secret set unset'],
    [() => requestRevocation(asker(), { name: 'unset' }, 'leak'), 'nothing to revoke'],
  ] as const
  for (const [ask, message] of cases) await expect(ask()).rejects.toThrow(message)
  expect(footprint()).toEqual(before)
})

it('revokes a Halos token, though only a person can mint the next', async () => {
  const { world, asker, settle } = await setUp()
  const leaked = await world.secret('dashboard')
  await requestRevocation(asker(), { name: 'dashboard' }, 'pasted in a ticket')
  await settle()
  expect(world.sandbox.halos.accepts(leaked)).toBe(false)
})
