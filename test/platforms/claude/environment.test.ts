import fc from 'fast-check'
import { expect, it } from 'vitest'
import { claude } from '../../../shared/platforms/claude/platform.ts'
import { createWorld } from '../../support/world.ts'
import { describeKind } from '../kind-suite.ts'
import { hosts, label, metadata, oneOf, orNull, shape, tagged, text } from './arbitraries.ts'
import { edits, metadataTampers, within } from './tampering.ts'

const MANAGERS = ['apt', 'cargo', 'gem', 'go', 'npm', 'pip']

const edit = edits('environments')
const config = (change) => edit(within('config', change))
const network = (fields) => config((live) => Object.assign(live.networking, fields))
const closed = { config: { type: 'cloud', networking: { type: 'limited' } } }

const packages = shape(
  {},
  {
    type: 'packages',
    ...Object.fromEntries(MANAGERS.map((manager) => [manager, orNull(fc.shuffledSubarray(['a', 'b==1.0']))])),
  },
)
const limited = (managers) =>
  shape(
    { type: 'limited', allow_package_managers: managers },
    { allowed_hosts: orNull(hosts), allow_mcp_servers: orNull(fc.boolean()) },
  )

describeKind({
  platform: claude,
  kind: 'claude.environment',
  spec: {
    name: 'Sandbox',
    description: 'For support',
    scope: 'account',
    config: {
      type: 'cloud',
      networking: { type: 'limited', allowed_hosts: ['a.example.com', 'b.example.com'], allow_package_managers: true },
      packages: { pip: ['pandas'] },
    },
    metadata: { team: 'platform' },
  },
  tampers: [
    { path: 'name', tamper: edit({ name: 'x' }) },
    { path: 'description', tamper: edit({ description: null }) },
    { path: 'description', title: 'none declared', spec: {}, tamper: edit({ description: 'x' }) },
    { path: 'scope', severity: 'high', tamper: edit({ scope: 'organization' }) },
    { path: 'scope', title: 'none declared', spec: {}, severity: 'low', tamper: edit({ scope: 'account' }) },
    {
      path: 'config.networking.type',
      title: 'opened',
      severity: 'high',
      tamper: edit({ config: { type: 'cloud', networking: { type: 'unrestricted' } } }),
    },
    {
      path: 'config.networking.type',
      title: 'closed',
      spec: {},
      severity: 'low',
      tamper: network({ type: 'limited', allowed_hosts: ['a.example.com'], allow_mcp_servers: true }),
    },
    ...[
      { title: 'one more', severity: 'high', hosts: ['a.example.com', 'b.example.com', 'c.example.com'] },
      { title: 'one fewer', severity: 'low', hosts: ['a.example.com'] },
      { title: 'none declared', severity: 'high', hosts: ['a.example.com'], spec: closed },
    ].map(({ hosts, ...row }) => ({
      ...row,
      path: 'config.networking.allowed_hosts',
      tamper: network({ allowed_hosts: hosts }),
    })),
    ...['allow_mcp_servers', 'allow_package_managers'].map((flag) => ({
      path: `config.networking.${flag}`,
      spec: closed,
      severity: 'high',
      tamper: network({ [flag]: true }),
    })),
    ...MANAGERS.map((manager) => ({
      path: `config.packages.${manager}`,
      tamper: config((live) => live.packages[manager].push('extra')),
    })),
    ...metadataTampers(edit),
  ],
  specs: shape(
    {},
    {
      name: label,
      description: orNull(text),
      scope: oneOf('organization', 'account'),
      config: fc.oneof(
        tagged('self_hosted', 'cloud'),
        shape({ type: 'cloud', networking: limited(false) }),
        shape({ type: 'cloud', packages }, { networking: fc.oneof(tagged('unrestricted'), limited(true)) }),
      ),
      metadata,
    },
  ),
})

it('takes a new environment for another config.type, and only when told to', async () => {
  const world = await createWorld()
  const declare = (type) => world.declare([{ kind: 'claude.environment', name: 'box', spec: { config: { type } } }])
  await declare('cloud')
  await world.apply()
  await declare('self_hosted')
  world.writes()

  expect((await world.apply()).held).toMatchObject([{ blocked: true, reason: expect.stringContaining('--recreate') }])
  expect(world.writes()).toEqual([])

  await world.apply({ recreate: true })
  expect(world.sandbox.claude.all('environments').at(-1).config).toEqual({ type: 'self_hosted' })
  expect(await world.drift()).toEqual([])
})
