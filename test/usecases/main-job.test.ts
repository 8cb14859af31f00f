import { expect, it } from 'vitest'
import { createWorld } from '../support/world.ts'

const PROJECT = `
kind: claude.agent
name: support
policy: { mode: auto }
spec: { model: claude-opus-4-7, system: Be kind. }
---
kind: claude.vault
name: team
---
kind: claude.credential
name: tracker
spec:
  vault_id: { ref: team }
  auth: { type: static_bearer, mcp_server_url: "https://mcp.example.com/mcp", token: { secret: tracker-token } }
---
kind: secret
name: tracker-token
spec: { issuer: { type: random }, version: 1, every: 30d, overlap: 1h }
---
kind: halos.token
name: dashboard
spec: { role: viewer, ttl: 720h, scope: { rings: [ring1-canary] } }
---
kind: pistra.object
name: openai-key
spec: { source: driftwarden, collection: credentials, body: { api_key: "\${secret:OPENAI_API_KEY}" } }
`

it('declares, scans, alerts, heals and rotates', async () => {
  const world = await createWorld()
  await world.declare(PROJECT)
  const applied = await world.apply()
  expect(applied.outcomes.map(({ action, error }) => error ?? action)).toEqual(Array(4).fill('create'))
  expect(applied.remaining).toEqual([])
  expect(await world.drift()).toEqual([])
  expect(world.sandbox.halos.accepts(await world.secret('dashboard'))).toBe(true)

  const agent = await world.idOf('prod/claude.agent/support')
  await world.sandbox.claude.call('POST', `/v1/agents/${agent}`, { system: 'Be rude.' })
  const { findings, remaining, errors } = await world.scan()
  expect(findings).toMatchObject([
    { type: 'changed', changes: [{ path: 'system', declared: 'Be kind.', live: 'Be rude.' }] },
  ])
  expect([remaining, errors]).toEqual([[], []])
  expect(
    world
      .events()
      .slice(-3)
      .map(({ type }) => type),
  ).toEqual(['driftwarden.finding.opened', 'driftwarden.reconcile.applied', 'driftwarden.finding.resolved'])

  const held = async () =>
    world.sandbox.claude.secretsOf((await world.idOf('prod/claude.credential/tracker')).split('/')[1]).token
  const first = await held()
  await world.declare(PROJECT.replace('version: 1', 'version: 2'))
  expect((await world.scan()).remaining).toEqual([])
  expect(await held()).not.toBe(first)
  expect(await held()).toBe(await world.secret('tracker-token'))
})
