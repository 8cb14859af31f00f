import { describe, expect, it } from 'vitest'
import { revoke } from '../../shared/usecases/commands/change-secret.ts'
import { AUTO, agent, archive, at, bearer, brief, heldBy, MODEL, token, vault } from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'

const KEY = { secrets: { key: 'canary-value-of-the-key' } }
const messageOf = (findings, wanted: string) => findings.find(({ type }) => type === wanted)?.message
const limited = (limits: object) => ({
  config: { bundles: { default: { path: 'declared', targets: ['prod'], limits } } },
})

describe('the command that a message gives', () => {
  it('names a secret so that bundles which share a folder are told apart', async () => {
    const bundles = { staging: { path: 'declared', targets: ['stage'] }, live: { path: 'declared', targets: ['prod'] } }
    const stage = { platform: 'claude', endpoint: 'http://127.0.0.1:9', token: { env: 'OTHER_KEY' } }
    const world = await createWorld({ config: { bundles, targets: { stage } } })
    world.env.OTHER_KEY = world.sandbox.keys.claudeOtherWorkspace
    await world.declare([vault(), bearer('c', 'key')])
    for (const { reason } of (await world.apply()).held) {
      await world.setSecret(/secret set (\S+)`/.exec(reason)[1], 'canary-value-of-the-key')
    }
    expect((await world.apply()).remaining).toEqual([])
  })

  it('is given once when a token needs a person', async () => {
    const world = await appliedWorld([token('key')])
    const { todo } = await revoke(world.engine(), { name: 'key' }, 'leaked')
    const messages = [...todo, messageOf(await world.drift(), 'blocked')]
    expect(messages.map((message) => message.match(/rotate --due/g).length)).toEqual([1, 1])
  })

  it('has --recreate where a field cannot change in place', async () => {
    const world = await appliedWorld([vault(), bearer('c', 'key')], KEY)
    await world.declare([vault(), bearer('elsewhere', 'key', { name: 'c' })])
    expect(messageOf(await world.drift(), 'changed')).toContain(`apply ${at('credential', 'c')} --recreate`)
  })

  it('heeds the limits of the bundle', async () => {
    const world = await appliedWorld([agent('a'), agent('b')], limited({ prune: false, recreate: false }))
    await archive(world, 'agent', 'a')
    await world.declare([agent('a')])
    const findings = await world.drift()
    expect(messageOf(findings, 'missing')).toContain('`limits.recreate` of bundle default raised')
    expect(messageOf(findings, 'orphaned')).toContain('Remove it by hand')
  })

  it('says so where pruning will delete', async () => {
    const world = await appliedWorld([agent('a'), vault('team', { policy: { prune: 'delete' } })])
    await world.declare([agent('a')])
    expect(messageOf(await world.drift(), 'orphaned')).toContain('--prune` to delete it')
  })

  it('does not promise to heal what is only matched by name', async () => {
    const world = await createWorld()
    await world.sandbox.claude.call('POST', '/v1/agents', { name: 'a', model: MODEL, system: 'Theirs.' })
    await world.declare([agent('a', {}, AUTO)])
    expect(messageOf(await world.drift(), 'changed')).toContain(`Run \`driftwarden apply ${at('agent', 'a')}\``)
  })

  it('leads through the renaming of a whole Pistra source, whose objects move in one apply', async () => {
    const source = (name: string, document: object) => ({ kind: 'pistra.source', name, spec: { document } })
    const document = { budgets: [{ name: 'daily', limit: 3 }] }
    const world = await appliedWorld([source('old', document)])
    await world.declare([source('new', document)])
    expect((await world.apply({ prune: true })).held[0].reason).toContain('Declare it again without that')

    await world.declare([source('new', document), source('old', {})])
    expect((await world.apply()).remaining).toEqual([])
    await world.declare([source('new', document)])
    expect((await world.apply({ prune: true })).remaining).toEqual([])
  })

  it('does not make a duplicate of a mistyped id', async () => {
    const world = await createWorld()
    await world.declare([agent('a', {}, { id: 'agent_mistyped' })])
    const { held, remaining } = await world.apply()
    const advice = 'Nothing on prod has the id agent_mistyped. Correct `id:`, or take it out.'
    expect([held[0].reason, messageOf(remaining, 'missing')]).toEqual([advice, advice])
  })
})

it('reports a field that was pointed at a secret with no value, until that has one', async () => {
  const world = await appliedWorld([vault(), bearer('c', 'key')], KEY)
  await world.declare([vault(), bearer('c', 'other')])
  const { plan, remaining } = await world.apply()
  expect(brief(plan.findings)).toEqual(['stale_secret c'])
  expect(messageOf(remaining, 'stale_secret')).toContain('`driftwarden secret set other`')

  expect((await world.setSecret('other', 'canary-the-other-value')).remaining).toEqual([])
  expect(await heldBy(world, 'c')).toEqual({ token: 'canary-the-other-value' })
})

it('does not take a credential for overwritten when a reply spells its time with more digits', async () => {
  const world = await createWorld()
  const { fetch } = world.sandbox
  world.sandbox.fetch = async (url, init) => {
    const response = await fetch(url, init)
    if (init?.method !== 'POST') return response
    return new Response((await response.text()).replace(/(\.\d{3})Z/g, '$1123456+00:00'), response)
  }
  await world.declare([vault(), bearer('c', 'key')])
  await world.setSecret('key', KEY.secrets.key)
  await world.apply()
  expect(await world.drift()).toEqual([])
})
