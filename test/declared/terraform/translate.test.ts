import { describe, expect, it } from 'vitest'
import { withSecrets } from '../../../shared/declared/credentials.ts'
import { parseState, SENSITIVE } from '../../../shared/declared/terraform/state.ts'
import { translate } from '../../../shared/declared/terraform/translate.ts'
import { catalog } from '../../../shared/wiring/catalog.ts'
import { LEAKED, MODEL } from '../../adoption/rig.ts'
import { fixture } from '../../support/terraform.ts'

const OFFICIAL = 'registry.terraform.io/anthropics/anthropic'
const IPPONTECH = 'registry.terraform.io/ippontech/anthropic'

const one = (provider, type, attributes) =>
  translate({ address: `${type}.a`, type, provider, attributes: { id: 'id_1', ...attributes } }, catalog)
const official = (type, attributes) => one(OFFICIAL, `anthropic_beta_${type}`, { name: 'A', ...attributes })
const ippontech = (type, attributes) => one(IPPONTECH, `anthropic_${type}`, { name: 'A', ...attributes })

const translated = (file) =>
  parseState(Buffer.from(fixture(file)), file)
    .instances.map((instance) => translate(instance, catalog))
    .filter((result) => 'spec' in result)
const unstatedIn = (file) =>
  Object.fromEntries(translated(file).flatMap(({ name, unstated }) => (unstated.length > 0 ? [[name, unstated]] : [])))

describe('the choice of provider', () => {
  it.each([
    'provider["registry.terraform.io/ippontech/anthropic"]',
    'provider["registry.opentofu.org/ippontech/anthropic"].eu["a/b"]',
    'module.team.provider["mirror.example.com:8443/IpponTech/anthropic"].prod',
    'registry.terraform.io/ippontech/anthropic',
  ])('reads %s', (provider) => {
    expect(one(provider, 'anthropic_agent', { model: MODEL })).toMatchObject({ spec: { model: { id: MODEL } } })
  })

  it.each([
    ['provider["registry.terraform.io/jianyuan/anthropic"]', 'its provider is jianyuan/anthropic'],
    [OFFICIAL, 'its provider is anthropics/anthropic'],
    [undefined, 'the state does not name its provider'],
  ])('does not take the anthropic_agent of %s for that of ippontech', (provider, cause) => {
    expect(one(provider, 'anthropic_agent', { model: MODEL })).toEqual({
      ...{ label: 'anthropic_agent.a', type: 'anthropic_agent', known: false },
      reason: `${cause}, and Driftwarden reads this type only from ippontech/anthropic`,
    })
  })

  it('reads a type that two providers have by the rules of each', () => {
    const attributes = { display_name: 'Name', display_title: 'Title', latest_version_id: 'v2', latest_version: '17' }
    expect(one(OFFICIAL, 'anthropic_skill', attributes)).toMatchObject({
      spec: { display_name: 'Name' },
      version: 'v2',
    })
    expect(one(IPPONTECH, 'anthropic_skill', attributes)).toMatchObject({ spec: { display_name: 'Title' } })
    expect(one(IPPONTECH, 'anthropic_skill', attributes)).not.toHaveProperty('version')
  })

  it.each(['provider["terraform.example.com/acme/fork"]', undefined])('reads a type of its own from %s', (provider) => {
    expect(one(provider, 'claude-managed-agents_vault', { display_name: 'A' })).toMatchObject({ id: 'id_1' })
  })
})

it.each(['anthropics.tfstate', 'ippontech.tfstate', 'terraform.tfstate', 'show.json'])(
  'gives valid specs for %s, with no secret',
  (file) => {
    const results = translated(file)
    expect(results.length).toBeGreaterThan(12)
    for (const { kind, name, spec, unstated, sensitive } of results) {
      const complete = withSecrets(kind, name, spec, () => 'any').spec
      const faults = kind.schema.safeParse(complete).error?.issues
      expect({ name, faults }).toEqual({ name, faults: undefined })
      expect(JSON.stringify([spec, unstated, sensitive])).not.toContain('canary-')
    }
  },
)

describe('what is unstated', () => {
  it('is little for the official provider', () => {
    expect(unstatedIn('anthropics.tfstate')).toEqual({
      'team-key-tracker': ['display_name'],
      nightly: ['desired_status'],
      manual: ['desired_status'],
    })
  })

  it('is what ippontech has no attribute for', () => {
    expect(unstatedIn('ippontech.tfstate')).toEqual({
      worker: expect.arrayContaining(['tools[web_fetch].url_sources', 'tools[web_search].*_domains']),
      lead: ['tools[lookup].permission_policy'],
      ...{ box: ['scope'], open: ['scope'] },
      'team-key-billing': ['auth.injection_location'],
      'team-key-tracker': ['display_name'],
      ...{ nightly: ['agent.version', 'async_tools'], manual: ['agent.version', 'async_tools'] },
    })
  })

  it('includes what an older release lacks, and not what is only unset', () => {
    const agent_toolset = { configs: [{ name: 'bash', allowed_domains: undefined, user_location: undefined }] }
    expect(ippontech('agent', { model: MODEL, multiagent: undefined, agent_toolset }).unstated).toEqual([
      ...['model.effort', 'model.inference_geo', 'execution_identity'],
      ...['tools[web_fetch].max_content_tokens', 'tools[web_fetch].url_sources'],
    ])
  })
})

describe('a union of the official provider', () => {
  const LIMITED = { type: 'limited', allowed_hosts: [], allow_mcp_servers: false, allow_package_managers: false }
  const networkingOf = (networking) => official('environment', { config: { cloud: { networking } } })

  it.each([
    ['an empty variant', { limited: {}, unrestricted: undefined }],
    ['a variant whose settings are all null', { limited: { allowed_hosts: undefined } }],
    ['a variant beside its computed type', { type: 'limited', limited: {} }],
    ["the API's own form", { type: 'limited' }],
  ])('may be %s', (_name, networking) => {
    expect(networkingOf(networking).spec.config.networking).toEqual(LIMITED)
  })

  it('may be only its settings, where there is one variant', () => {
    const server = { name: 'a', url: 'https://a.example.com' }
    const { spec } = official('agent', { model: { id: MODEL }, mcp_servers: [server] })
    expect(spec.mcp_servers).toEqual([{ type: 'url', ...server }])
  })

  it('keeps the name of an unknown variant for the schema to refuse, and none of its settings', () => {
    expect(networkingOf({ proxied: { password: 'canary-' } }).spec.config.networking).toEqual({ type: 'proxied' })
  })

  it.each([
    ['two variants', { limited: {}, unrestricted: {} }],
    ['text', '{"canary-":1}'],
    ['a list', [{ limited: {} }]],
  ])('is not guessed at when it is %s', (_name, networking) => {
    expect(networkingOf(networking)).toMatchObject({ known: true, reason: expect.stringContaining('not as this') })
  })

  it('is not looked for in metadata, or in the schema of a tool', () => {
    const input_schema = { type: 'object', properties: { text: { url: {} } } }
    const { spec } = official('agent', {
      model: { id: MODEL },
      metadata: { cloud: 'aws', a_wo: 'b' },
      tools: [{ custom: { name: 'x', description: 'y', input_schema } }],
    })
    expect(spec).toMatchObject({ metadata: { cloud: 'aws', a_wo: 'b' }, tools: [{ input_schema }] })
  })
})

describe('what is sensitive', () => {
  const deployment = (attributes) =>
    ippontech('deployment', {
      ...{ agent_id: 'agent_1', environment_id: 'env_1' },
      initial_events: '[{"type":"user.message","content":[{"type":"text","text":"Go"}]}]',
      ...attributes,
    })

  it('takes with it only the JSON text that it is in', () => {
    expect(deployment({ resources: SENSITIVE })).toMatchObject({ sensitive: ['resources'], spec: { resources: [] } })
  })

  it('takes with it a field that cannot stand alone', () => {
    const mcp_servers = [{ name: 'a', url: 'https://a.example.com' }]
    const result = ippontech('agent', { model: MODEL, system: 'Be kind', mcp_servers, mcp_toolsets: SENSITIVE })
    expect(result).toMatchObject({ sensitive: ['tools', 'mcp_servers'], spec: { system: 'Be kind' } })
  })

  it('stops the translation where it is required', () => {
    expect(deployment({ initial_events: SENSITIVE }).reason).toContain('without a value that is marked sensitive')
  })

  it('does not stop it for a fault in another field', () => {
    const metadata = Object.fromEntries(Array.from({ length: 16 }, (_none, index) => [`k${index}`, 'v']))
    const result = ippontech('agent', { model: MODEL, system: SENSITIVE, metadata })
    expect(result).toMatchObject({ sensitive: ['system'], spec: { metadata } })
  })

  it.each([
    ['a prompt', { system: `Use ${LEAKED}` }, 'system'],
    ['a key', { metadata: { [LEAKED]: SENSITIVE } }, 'metadata'],
    ['the name of a tool', { custom_tools: [{ name: LEAKED, description: SENSITIVE }] }, 'tools'],
  ])('includes an unmarked credential in %s', (_name, attributes, path) => {
    const { kind: _kind, ...result } = ippontech('agent', { model: MODEL, ...attributes })
    expect(result.sensitive).toEqual([path])
    expect(JSON.stringify(result)).not.toContain(LEAKED)
  })

  it('includes a credential in the address', () => {
    const instance = { address: `anthropic_vault.a["${LEAKED}"]`, type: 'anthropic_vault', provider: IPPONTECH }
    expect(translate({ ...instance, attributes: { id: 'vlt_1' } }, catalog)).toMatchObject({ name: 'a-redacted' })
  })
})

it('gives a tool with no input_schema the one that ippontech sends', () => {
  const { spec } = ippontech('agent', { model: MODEL, custom_tools: [{ name: 'ping', description: 'Pings' }] })
  expect(spec.tools[0].input_schema).toEqual({ type: 'object' })
})
