import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { pistra } from '../../../shared/platforms/pistra/platform.ts'
import { createWorld } from '../../support/world.ts'
import { faultsOf } from '../direct.ts'
import { describeKind } from '../kind-suite.ts'
import { secret } from './connect.ts'

const value = { secret: 'openai' }

describeKind({
  platform: pistra,
  kind: 'pistra.secret',
  spec: { name: 'OPENAI_API_KEY', value },
  prepare: (world) => world.setSecret('openai', 'first-canary-value'),
  tampers: [],
  exempt: { name: 'the sealed store cannot be listed', value: 'the sealed store cannot be read' },
  specs: fc.record({ name: fc.stringMatching(/^[A-Z][A-Z0-9_]{0,12}$/), value: fc.constant(value) }),
  varied: ['name'],
  runs: 4,
})

describe('a Pistra secret', () => {
  const sealed = { kind: 'pistra.secret', name: 'KEY', spec: { value } }

  it('is sealed before the object that uses it, and again for each new value, unattended', async () => {
    const world = await createWorld()
    const body = { api_key: '${secret:KEY}' }
    await world.setSecret('openai', 'first-canary-value')
    await world.declare([
      { kind: 'pistra.object', name: 'key', spec: { source: 'ours', collection: 'credentials', body } },
      sealed,
    ])
    await world.apply()
    expect(world.writes().map(({ path }) => path)).toEqual(['/admin/v1/secrets/KEY', '/admin/v1/config/sources/ours'])
    expect(world.sandbox.pistra.document('ours')).toContain('${secret:KEY}')

    await world.setSecret('openai', 'second-canary-value')
    await world.scan()
    await world.scan()
    expect(world.sandbox.pistra.sealed('KEY')).toBe('second-canary-value')
    expect(world.writes()).toHaveLength(1)
  })

  it('is shown nowhere when the gateway echoes it', async () => {
    const world = await createWorld()
    await world.setSecret('openai', 'first-canary-value')
    await world.declare([sealed])
    world.sandbox.fault({ method: 'PUT', echoBody: true })
    const { outcomes, remaining } = await world.apply()
    const shown = JSON.stringify([outcomes, remaining, world.events()])
    expect(shown).toContain('could not process')
    expect(shown).not.toContain('canary')
  })

  it('takes no literal', () => {
    expect(faultsOf(secret, { value: 'hunter2' })).toContain('write-only')
  })
})
