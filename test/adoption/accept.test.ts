import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { stringify } from 'yaml'
import { accept } from '../../shared/usecases/commands/accept.ts'
import { agentSpecs } from '../platforms/claude/agent-specs.ts'
import { createWorld, ENDPOINT } from '../support/world.ts'
import { documents, files, LEAKED, MODEL, post, putSource, read, say } from './rig.ts'

const MAIN = 'declared/main.yaml'
const AGENT = 'prod/claude.agent/support'
const SUPPORT = `kind: claude.agent\nname: support\nspec:\n  model: ${MODEL}\n`

const run = (world, address = AGENT) => accept(world.engine(), { dir: world.dir, address })

async function applied(project, options = {}) {
  const world = await createWorld(options)
  for (const [path, text] of Object.entries(typeof project === 'string' ? { [MAIN]: project } : project)) {
    await world.write(path, text)
  }
  if (JSON.stringify(project).includes('secret: key')) await world.setSecret('key', 'a value of our own')
  await world.apply()
  await world.clock.advance(600_000)
  return world
}

async function editAgent(world, body, address = AGENT) {
  const id = await world.idOf(address)
  const { version } = await world.sandbox.claude.call('GET', `/v1/agents/${id}`)
  await post(world, `agents/${id}`, { version, ...body })
}

async function expectAccepted(world, address = AGENT) {
  world.writes()
  const accepted = await run(world, address)
  expect(await world.drift()).toEqual([])
  expect(world.writes()).toEqual([])
  return accepted
}

async function expectRefused(world, cause, address = AGENT) {
  const before = await files(world)
  await expect(run(world, address)).rejects.toThrow(cause)
  expect(await files(world)).toEqual(before)
}

describe('accept', () => {
  const commented = `# The team's things.
kind:   claude.vault
name:   'team'   # untouched
---
kind: claude.agent
name: support
spec:
  # Chosen for its price.
  model: ${MODEL}
  description: &words "Answers mail"  # short
  tools:
    - type: agent_toolset_20260401
      configs:
        - { name: bash, enabled: false }  # too risky

  metadata: { team: a, about: *words }
`

  it.each([
    ['LF', (text) => text],
    ['CRLF and a BOM', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ])('changes only what differs, in a file with %s', async (_name, saved) => {
    const world = await applied(saved(commented))
    await editAgent(world, {
      system: 'One.\nTwo.\n',
      metadata: { team: 'no' },
      tools: [{ type: 'agent_toolset_20260401' }],
    })
    const { changes, files, notes } = await expectAccepted(world)

    expect(changes.map(({ path }) => path).sort()).toEqual(['metadata.team', 'system', 'tools[bash].enabled'])
    expect(files).toEqual([MAIN])
    expect(notes).toEqual([expect.stringContaining('more access')])
    const expected = commented.replace('enabled: false', 'enabled: true').replace('team: a', 'team: "no"')
    expect(await read(world, MAIN)).toBe(saved(`${expected}  system: |\n    One.\n    Two.\n`))
  })

  it('does nothing where nothing differs', async () => {
    expect(await run(await applied(SUPPORT))).toMatchObject({ changes: [], files: [] })
  })

  it('keeps shorthand while it will do, and spells it out when it will not', async () => {
    const world = await applied(SUPPORT)
    await editAgent(world, { model: 'claude-sonnet-4-6' })
    await expectAccepted(world)
    expect(await read(world, MAIN)).toBe(SUPPORT.replace(MODEL, 'claude-sonnet-4-6'))

    await editAgent(world, { model: { id: 'claude-sonnet-4-6', effort: 'low' } })
    await expectAccepted(world)
    expect((await documents(world, MAIN))[0].spec).toEqual({ model: { id: 'claude-sonnet-4-6', effort: 'low' } })
  })

  it('adds a spec where there was none, and leaves an ignored field as declared', async () => {
    const world = await applied('kind: claude.vault\nname: team\npolicy: { ignore: [metadata.cost] }\n')
    await post(world, `vaults/${await world.idOf('prod/claude.vault/team')}`, {
      display_name: 'Team',
      metadata: { cost: LEAKED },
    })
    await expectAccepted(world, 'prod/claude.vault/team')
    expect((await documents(world, MAIN))[0].spec).toEqual({ display_name: 'Team' })
  })

  it('keeps JSON as JSON', async () => {
    const json = (spec) =>
      `${JSON.stringify(
        [
          { kind: 'claude.vault', name: 'team' },
          { kind: 'claude.agent', name: 'support', spec },
        ],
        null,
        '\t',
      )}\n`
    const world = await applied({ 'declared/all.json': json({ model: MODEL, system: 'Old' }) })
    await editAgent(world, { system: 'New\nlines', metadata: { team: 'a' } })
    await expectAccepted(world)
    expect(await read(world, 'declared/all.json')).toBe(
      json({ model: MODEL, system: 'New\nlines', metadata: { team: 'a' } }),
    )
  })

  it('rewrites a { file }, with the line endings that it had', async () => {
    const main = `${SUPPORT}  system: { file: prompt.md }\n`
    const world = await applied({ [MAIN]: main, 'declared/prompt.md': 'Old\r\n' })
    await editAgent(world, { system: 'New\nwords\n' })
    expect((await expectAccepted(world)).files).toEqual(['declared/prompt.md'])
    expect(await files(world)).toMatchObject({ [MAIN]: main, 'declared/prompt.md': 'New\r\nwords\r\n' })
  })

  it.each([
    ['Old\n', 'New\nwords\n'],
    ['Old\r\n', 'New\r\nwords\r\n'],
  ])('takes a live text with CRLF into the { file } %j', async (before, after) => {
    const world = await applied({ [MAIN]: `${SUPPORT}  system: { file: prompt.md }\n`, 'declared/prompt.md': before })
    await editAgent(world, { system: 'New\r\nwords\r\n' })
    await expectAccepted(world)
    expect(await read(world, 'declared/prompt.md')).toBe(after)
  })

  it('leaves a text alone that differs only in its line endings', async () => {
    const world = await applied(`${SUPPORT}  system: |\n    One\n    Two\n`)
    await editAgent(world, { system: 'One\r\nTwo\r\n', description: 'New' })
    await expectAccepted(world)
    expect(await read(world, MAIN)).toContain('system: |\n    One\n    Two\n')
  })

  describe('on a deployment', () => {
    const NIGHTLY = 'prod/claude.deployment/nightly'
    const repo = (name, more) => ({ type: 'github_repository', url: `https://github.com/acme/${name}`, ...more })
    const project = [
      { kind: 'claude.agent', name: 'support', spec: { model: MODEL } },
      { kind: 'claude.environment', name: 'box' },
      { kind: 'claude.vault', name: 'team' },
      {
        kind: 'claude.deployment',
        name: 'nightly',
        spec: {
          agent: { ref: 'support' },
          environment_id: { ref: 'box' },
          initial_events: [say('Go')],
          resources: [repo('app', { authorization_token: { secret: 'key' } })],
        },
      },
    ]
    const text = project.map((one) => stringify(one)).join('---\n')

    it('keeps refs and secret references, and turns new ids into refs', async () => {
      const world = await applied(text)
      await post(world, `deployments/${await world.idOf(NIGHTLY)}`, {
        vault_ids: [await world.idOf('prod/claude.vault/team')],
        resources: [repo('app', { authorization_token: 'x', mount_path: '/app' })],
      })
      await expectAccepted(world, NIGHTLY)
      expect((await documents(world, MAIN))[3].spec).toEqual({
        ...project[3].spec,
        vault_ids: [{ ref: 'team' }],
        resources: [repo('app', { authorization_token: { secret: 'key' }, mount_path: '/app' })],
      })
    })

    it('does not let a secret follow a change of repository', async () => {
      const world = await applied(text)
      await post(world, `deployments/${await world.idOf(NIGHTLY)}`, {
        resources: [repo('other', { authorization_token: 'x' })],
      })
      const { notes } = await expectAccepted(world, NIGHTLY)
      expect((await documents(world, MAIN))[3].spec.resources).toEqual([
        repo('other', { authorization_token: { secret: 'nightly-authorization-token' } }),
      ])
      expect(notes).toContainEqual(expect.stringContaining('secret set nightly-authorization-token'))
    })

    it('says that accepting its agent moves the version that it pins', async () => {
      const world = await applied(text)
      await editAgent(world, { system: 'New' })
      expect((await run(world)).notes).toEqual([expect.stringContaining(NIGHTLY)])
    })
  })

  it("keeps the comments in a Pistra file, and a Halos token's rotation settings", async () => {
    const body = '# Per day.\nlimit: 10 # dollars\nwindow: 24h\n'
    const main = `kind: pistra.object\nname: daily\nspec: { source: ours, collection: budgets, body: { file: daily.yaml } }
---\nkind: halos.token\nname: ci\nspec: { role: viewer, overlap: 1h }\n`
    const world = await applied({ [MAIN]: main, 'declared/daily.yaml': body })
    await putSource(world, 'ours', 'budgets:\n  - { name: daily, limit: 20, window: 24h }\n')
    world.sandbox.halos.alterToken(await world.idOf('fleet/halos.token/ci'), { role: 'operator' })
    await run(world, 'fleet/halos.token/ci')
    await expectAccepted(world, 'gateway/pistra.object/daily')
    expect(await files(world)).toMatchObject({
      [MAIN]: main.replace('viewer', 'operator'),
      'declared/daily.yaml': body.replace('10', '20'),
    })
  })

  it('brings the declaration of any agent to any other', async () => {
    const alongside = [
      ...['worker', 'spare'].map((name) => ({ kind: 'claude.agent', name, spec: { model: MODEL } })),
      { kind: 'claude.skill', name: 'triage', spec: { content: { dir: 'triage' } } },
    ]
    const property = fc.asyncProperty(agentSpecs, agentSpecs, async (live, declared) => {
      const text = (spec) =>
        [...alongside, { kind: 'claude.agent', name: 'support', spec }]
          .map((one) => stringify(one, { aliasDuplicateObjects: false, doubleQuotedAsJSON: true }))
          .join('---\n')
      const world = await applied({
        'declared/triage/SKILL.md': '---\nname: triage\ndescription: Sorts\n---\n',
        [MAIN]: text(live),
      })
      await world.declare(text(declared))
      await expectAccepted(world)
    })
    await fc.assert(property, { seed: 3, numRuns: 12, endOnFailure: true })
  })

  describe('refuses, and leaves every file as it was,', () => {
    const other = (spec) => `---\nkind: claude.agent\nname: other\nspec:\n  model: ${MODEL}\n${spec}`
    const prompt = '  system: { file: prompt.md }\n'

    it.each([
      ['an alias', `${SUPPORT}  description: &words Old\n  system: *words\n`, 'spec.system is the alias *words'],
      ['an anchor in use', `${SUPPORT}  system: &words Old\n  description: *words\n`, 'has the anchor &words'],
      ['a merge key', `${SUPPORT}  <<: { system: Old }\n`, 'spec.system comes from a merge key'],
      ['a shared file', `${SUPPORT}${prompt}${other(prompt)}`, 'declared/prompt.md is used in other places'],
    ])('for %s', async (_name, main, cause) => {
      const world = await applied({ [MAIN]: main, 'declared/prompt.md': 'Old' })
      await editAgent(world, { system: 'New' })
      await expectRefused(world, cause)
    })

    it('for a file that turns out to be part of something else', async () => {
      const skill = '---\nkind: claude.skill\nname: notes\nspec: { content: { dir: notes } }\n'
      const world = await applied({
        [MAIN]: `${SUPPORT}  system: { file: notes/prompt.md }\n${skill}`,
        'declared/notes/prompt.md': 'Old',
        'declared/notes/SKILL.md': '---\nname: notes\ndescription: Takes notes\n---\n',
      })
      await editAgent(world, { system: 'New' })
      await expectRefused(world, 'would change prod/claude.skill/notes too')
    })

    it('for text that a file cannot hold', async () => {
      const world = await applied({ [MAIN]: SUPPORT + prompt, 'declared/prompt.md': 'Old' })
      await editAgent(world, { system: 'One\0Two' })
      await expectRefused(world, 'cannot hold the live text')
    })

    it('for a var, though not for a change beside it', async () => {
      const bundles = { app: { path: 'declared', targets: ['prod'], vars: { words: 'Old' } } }
      const world = await applied(`${SUPPORT}  system: { var: words }\n`, { config: { bundles } })
      await editAgent(world, { description: 'Beside' })
      await expectAccepted(world)
      expect(await read(world, MAIN)).toContain('system: { var: words }')
      await editAgent(world, { system: 'New' })
      await expectRefused(world, 'spec.system comes from a var')
    })

    it('for a folder that two bundles share', async () => {
      const targets = { staging: { platform: 'claude', endpoint: ENDPOINT, token: { env: 'CLAUDE_KEY' } } }
      const bundles = { a: { path: 'declared', targets: ['prod'] }, b: { path: 'declared', targets: ['staging'] } }
      const world = await createWorld({ config: { targets, bundles } })
      await world.declare(SUPPORT)
      await post(world, 'agents', { name: 'support', model: MODEL, system: 'New' })
      await expectRefused(world, 'staging/claude.agent/support would change too')
    })

    it('for a credential in the live value, which it does not show', async () => {
      const world = await applied(SUPPORT)
      await editAgent(world, { system: `Use ${LEAKED}` })
      await expectRefused(world, /^(?!.*leaked0).*system holds what looks like a credential/)
    })

    it('for what is archived, or not declared', async () => {
      const world = await applied(SUPPORT)
      await post(world, `agents/${await world.idOf(AGENT)}/archive`)
      await expectRefused(world, 'it is archived')
      await expectRefused(world, `did you mean ${AGENT}?`, 'support')
    })

    it("for a skill's files", async () => {
      const world = await applied({
        [MAIN]: 'kind: claude.skill\nname: notes\nspec: { content: { dir: notes } }\n',
        'declared/notes/SKILL.md': '---\nname: notes\ndescription: Takes notes\n---\n',
      })
      await world.write('declared/notes/more.md', 'More')
      await expectRefused(world, 'Its files cannot be read back', 'prod/claude.skill/notes')
    })

    it('for a secret that may have been overwritten, and says what to do instead', async () => {
      const address = 'prod/claude.credential/tracker'
      const world = await applied(`kind: claude.vault\nname: team\n---\nkind: claude.credential\nname: tracker
spec:\n  vault_id: { ref: team }\n  auth: { type: static_bearer, mcp_server_url: "https://mcp.example.com", token: { secret: key } }\n`)
      const path = `vaults/${(await world.idOf(address)).replace('/', '/credentials/')}`
      await post(world, path, { auth: { type: 'static_bearer', token: 'theirs' } })
      await expectRefused(world, /secret set key.*apply prod\/claude.credential\/tracker/, address)

      await post(world, path, { display_name: 'Tracker' })
      expect(await run(world, address)).toMatchObject({
        changes: [{ path: 'display_name', live: 'Tracker' }],
        remaining: [expect.stringContaining('auth.token may have been overwritten')],
      })
    })
  })
})
