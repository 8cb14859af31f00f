import { describe, expect, it } from 'vitest'
import { agent, brief, eventsOf, token } from '../support/declarations.ts'
import { createWorld, ENDPOINT } from '../support/world.ts'

const FIELD = { kind: 'pistra.field', name: 'max_body_bytes', spec: { source: 'ours', value: 1024 } }

describe("a platform's error", () => {
  describe.each([
    ['prod', '/v1/vaults'],
    ['fleet', '/api/v1/service-tokens'],
    ['gateway', '/admin/v1/config/sources'],
  ])('on %s', (target, path) => {
    it.each([
      ['a refusal', (id) => ({ status: 500, headers: { 'request-id': id } }), true],
      ["a proxy's page", (id) => ({ status: 502, body: 'Bad gateway', headers: { 'x-request-id': id } }), true],
      ['JSON of another shape', (id) => ({ status: 200, body: { ok: true }, headers: { 'request-id': id } }), true],
      ['a lost connection', () => ({ drop: 'before' }), false],
    ])('names the call after %s, and alerts once however its request id changes', async (_, fault, hasId) => {
      const world = await createWorld()
      const messages: string[] = []
      for (const id of ['r1', 'req_011CZkZaBF1tNoB5wlCeusgy']) {
        world.sandbox.clearFaults()
        world.sandbox.fault({ path, ...fault(id) })
        const { findings } = await world.scan()
        expect(brief(findings)).toEqual([`unreadable ${target}`])
        messages.push(findings[0].message)
      }
      expect(messages[0]).toContain(hasId ? `(GET ${path}, request-id:r1)` : `(GET ${path})`)
      expect(messages[1]).toBe(messages[0])
      expect(eventsOf(world)).toEqual(['finding.opened'])
    })
  })

  it('names a write that was refused', async () => {
    const world = await createWorld()
    await world.declare([agent('support', { model: 'gpt' })])
    const { outcomes } = await world.apply()
    expect(outcomes[0].error).toMatch(/not a Claude model \(POST \/v1\/agents, request-id:req_\w+\)/)
  })
})

describe('an endpoint', () => {
  it.each(['', '/'])('may end in the prefix of its routes and "%s"', async (slash) => {
    const at = (prefix: string) => ({ endpoint: ENDPOINT + prefix + slash })
    const world = await createWorld({
      config: { targets: { prod: at('/v1'), fleet: at('/api/v1'), gateway: at('/admin/v1') } },
    })
    await world.declare([agent('support'), token('dashboard'), FIELD])
    expect((await world.apply()).remaining).toEqual([])
    expect(world.writes()).toHaveLength(3)
  })

  it.each([
    ['prod', { endpoint: `${ENDPOINT}/claude/v1` }, '/claude/v1/agents'],
    ['prod', { endpoint: `${ENDPOINT}/v1/v1` }, '/v1/v1/agents'],
    ['gateway', { endpoint: `${ENDPOINT}/admin/v1`, routes: { list_sources: '/sources' } }, '/admin/v1/sources'],
  ])('of %s keeps the rest of its path: %j', async (target, settings, path) => {
    const world = await createWorld({ config: { targets: { [target]: settings } } })
    await world.scan()
    expect(world.sandbox.requests.map((request) => request.path)).toContain(path)
  })
})
