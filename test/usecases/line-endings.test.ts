import { hash } from 'node:crypto'
import { describe, expect, it } from 'vitest'
import { fetchFolder, storeFolders } from '../../shared/declared/stored/folder.ts'
import { targetPage } from '../../shared/ledger/page.ts'
import { AUTO, agent, at, read, tamper } from '../support/declarations.ts'
import { appliedWorld, createWorld, type World } from '../support/world.ts'

const SKILL = at('skill', 'notes')
const crlf = (text: string) => text.replaceAll('\n', '\r\n')

const LF = { 'SKILL.md': '---\nname: notes\ndescription: Notes.\n---\n', 'run.sh': 'echo 1\n', 'logo.png': '\0\r\n\n' }
const MIXED = { ...LF, 'SKILL.md': crlf(LF['SKILL.md']) }
const CHECKOUTS = { LF, MIXED, CRLF: { ...MIXED, 'run.sh': crlf(LF['run.sh']) } }

const filesOf = (checkout: object) =>
  Object.entries(checkout).map(([path, text]) => ({ path, content: Buffer.from(text) }))

/** How format 1 hashed a folder. */
function hashOfBytes(checkout: object) {
  const lines = Object.entries(checkout).map(([path, text]) => JSON.stringify([path, hash('sha256', text)]))
  return hash('sha256', lines.sort().join('\n'))
}

async function checkOut(world: World, checkout: object) {
  for (const [path, text] of Object.entries(checkout)) await world.write(`declared/notes/${path}`, text)
}

async function uploaded(checkout: object) {
  const world = await createWorld()
  await checkOut(world, checkout)
  await world.declare([{ kind: 'claude.skill', name: 'notes', spec: { content: { dir: 'notes' } }, ...AUTO }])
  expect((await world.apply()).remaining).toEqual([])
  world.writes()
  return world
}

/** The bucket and the ledger as format 1 left them. */
async function uploadedByFormat1(checkout: object) {
  const world = await uploaded(checkout)
  const folder = hashOfBytes(checkout)
  await storeFolders(world.runtime.bucket, 'default', new Map([[folder, filesOf(checkout)]]))
  await world.engine().ledger.update(targetPage('prod'), (draft) => {
    draft.bindings.set(SKILL, { ...draft.bindings.get(SKILL), folder })
  })
  return world
}

const boundHash = async (world: World) =>
  (await world.engine().ledger.read(targetPage('prod'))).bindings.get(SKILL).folder

describe('a skill', () => {
  it('gets no new version from a checkout with other line endings', async () => {
    const world = await uploaded(LF)
    await checkOut(world, CHECKOUTS.CRLF)
    expect([await world.drift(), world.writes()]).toEqual([[], []])
    expect(await boundHash(world)).toBe(hashOfBytes(LF))
  })

  it('is uploaded with its bytes as they are', async () => {
    const world = await uploaded(CHECKOUTS.CRLF)
    const files = await fetchFolder(world.runtime.bucket, 'default', await boundHash(world))
    expect(Object.fromEntries(files.map(({ path, content }) => [path, String(content)]))).toEqual(CHECKOUTS.CRLF)
  })

  it.each([{ 'run.sh': 'echo 2\r\n' }, { 'logo.png': '\0\n\n' }, { 'more.txt': '' }])(
    'gets a new version for %j',
    async (change) => {
      const world = await uploadedByFormat1(CHECKOUTS.CRLF)
      await checkOut(world, change)
      expect((await world.scan()).remaining).toEqual([])
      expect(world.writes().map(({ path }) => path)).toEqual([expect.stringContaining('/versions')])
    },
  )

  it.each([
    ['LF', 'CRLF', 0],
    ['CRLF', 'CRLF', 0],
    ['CRLF', 'LF', 0],
    ['MIXED', 'MIXED', 0],
    ['MIXED', 'LF', 1],
    ['MIXED', 'CRLF', 1],
  ])('that format 1 uploaded from %s gets no new version from %s', async (before, now, findings) => {
    const world = await uploadedByFormat1(CHECKOUTS[before])
    await checkOut(world, CHECKOUTS[now])
    const scanned = await world.scan()
    expect([scanned.findings.length, scanned.remaining, world.writes()]).toEqual([findings, [], []])
    expect(await boundHash(world)).toBe(hashOfBytes(LF))
  })

  it("is uploaded again over someone else's version, though its files are the same", async () => {
    const world = await uploadedByFormat1(MIXED)
    const form = new FormData()
    form.append('files[]', new File([LF['SKILL.md']], 'notes/SKILL.md'))
    await world.sandbox.claude.call('POST', `/v1/skills/${await world.idOf(SKILL)}/versions`, form)
    world.writes()
    expect((await world.scan()).remaining).toEqual([])
    expect(world.writes()).toHaveLength(1)
  })
})

describe('a live prompt with CRLF', () => {
  const PROMPT = 'Be kind.\r\nBe brief.\r\n'

  it('does not differ from a file with the same bytes', async () => {
    const world = await createWorld()
    await world.write('declared/prompt.md', PROMPT)
    await world.declare([agent('a', { system: { file: 'prompt.md' } })])
    await world.apply()
    await tamper(world, 'agent', 'a', { version: 1, system: PROMPT })
    expect((await read(world, 'agent', 'a')).system).toBe(PROMPT)
    expect(await world.drift()).toEqual([])
  })

  it('is imported as it is', async () => {
    const world = await appliedWorld([agent('a', { system: PROMPT })])
    const fresh = await world.importInto('prod')
    expect((await fresh.engine().declared.load()).resources.get(at('agent', 'a')).spec.system).toBe(PROMPT)
    expect(await fresh.drift()).toEqual([])
  })
})
