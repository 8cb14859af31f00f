import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import type { Sandbox } from '../../../sandbox/sandbox.ts'
import { pistra } from '../../../shared/platforms/pistra/platform.ts'
import { faultsOf } from '../direct.ts'
import { describeKind } from '../kind-suite.ts'
import { deleteSource, documentOf, editSource, field, putSource } from './connect.ts'
import { blocks, names, spelt } from './specs.ts'

const editing = (edit: Parameters<typeof editSource>[2]) => (sandbox: Sandbox) => editSource(sandbox, 'ours', edit)

describeKind({
  platform: pistra,
  kind: 'pistra.field',
  spec: { source: 'ours', name: 'guardrails', value: 'pii: { action: block }\ninjection: {}' },
  tampers: [
    {
      path: 'source',
      type: 'blocked',
      async tamper(sandbox) {
        const document = documentOf(sandbox, 'ours')
        await putSource(sandbox, 'ours', {})
        await putSource(sandbox, 'theirs', document)
      },
      async mend(sandbox, _id, world) {
        await deleteSource(sandbox, 'theirs')
        await world.apply()
      },
    },
    { path: 'name', type: 'missing', severity: 'high', tamper: editing((all) => delete all.guardrails) },
    {
      path: 'value.pii.action',
      severity: 'high',
      tamper: editing(({ guardrails }) => Object.assign(guardrails.pii, { action: 'log' })),
    },
    { path: 'value.injection', severity: 'high', tamper: editing(({ guardrails }) => delete guardrails.injection) },
    {
      path: 'value',
      spec: { source: 'ours', name: 'max_body_bytes', value: 1024 },
      severity: 'low',
      tamper: editing((all) => all.max_body_bytes++),
    },
  ],
  specs: fc.oneof(
    {
      weight: 3,
      arbitrary: fc.record({
        source: names,
        name: fc.constantFrom('guardrails', 'reconcile', 'models', 'auth'),
        value: spelt(blocks),
      }),
    },
    fc.record({ source: names, name: fc.constant('max_body_bytes'), value: fc.integer({ min: 1 }) }),
    fc.record({
      source: names,
      name: fc.constantFrom('on_fidelity_loss', 'public_url'),
      value: fc.constantFrom('no', '007', 'a: b\n'),
    }),
  ),
  varied: ['source', 'name', 'value'],
})

describe('a declared Pistra field', () => {
  it.each([
    ['guardrails', {}, 'empty or zero'],
    ['guardrails', '# nothing yet\n', 'empty or zero'],
    ['models', [], 'empty or zero'],
    ['max_body_bytes', 0, 'empty or zero'],
    ['public_url', ' ', 'empty or zero'],
    ['max_body_bytes', '10MB', 'a whole number'],
    ['guardrails', 'guardrails.yaml', 'a mapping or a list'],
    ['auth', { client_secret: 'hunter2' }, 'client_secret looks like a credential'],
    ['guardrail', { pii: true }, 'a Pistra field is one of'],
  ])('is refused offline as %s: %j', (name, value, advice) => {
    expect(faultsOf(field, { source: 'ours', value }, name)).toContain(advice)
    expect(faultsOf(field, { source: 'ours', name, value })).toContain(advice)
  })

  it('reads a file as its field needs: text stays text', () => {
    const readAs = (name: string) => field.normalise({ source: 'ours', value: '1024\n' }, name).value
    expect([readAs('default_provider'), readAs('max_body_bytes')]).toEqual(['1024', 1024])
  })
})
