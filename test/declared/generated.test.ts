import { readFileSync } from 'node:fs'
import Ajv from 'ajv'
import { describe, expect, it } from 'vitest'
import { generatedFiles } from '../../shared/declared/generate/files.ts'
import { catalog } from '../../shared/wiring/catalog.ts'

const files = generatedFiles(catalog)

describe('the files made from the schemas', () => {
  it.each([...files])('are up to date, or else run `npx tsx scripts/schema.ts`: %s', (path, text) => {
    expect(readFileSync(path, 'utf8').replaceAll('\r\n', '\n') === text).toBe(true)
  })
})

describe('the JSON Schemas', () => {
  const compile = (path) => new Ajv({ strict: false, logger: false }).compile(JSON.parse(files.get(path)))
  const isDeclaration = compile('schema/declaration.json')
  const allows = (kind, spec) => isDeclaration({ kind, name: 'a', spec })
  const bearer = (token) => ({
    vault_id: { ref: 'v' },
    auth: { type: 'static_bearer', mcp_server_url: 'https://a.example', token },
  })

  it('allow placeholders where they count', () => {
    expect(
      allows('claude.agent', { model: { var: 'm' }, system: { file: 'p.md' }, metadata: { a: { var: 'a' } } }),
    ).toBe(true)
    expect(allows('claude.credential', bearer({ secret: 's' }))).toBe(true)
    expect(allows('claude.skill', { content: { dir: 's' } })).toBe(true)
    expect(allows('claude.skill', { content: { dir: 's', include: ['dist'] } })).toBe(true)
    expect(allows('claude.vault', undefined)).toBe(true)
  })

  it('refuse them elsewhere', () => {
    expect(allows('claude.agent', { model: 'm', tools: { file: 't.json' } })).toBe(false)
    expect(allows('claude.credential', bearer({ var: 's' }))).toBe(false)
    expect(allows('claude.skill', { content: { dir: 's', hash: 'h' } })).toBe(false)
    expect(allows('claude.agent', undefined)).toBe(false)
  })

  it('allow a file, and no literal credential, in the config', () => {
    const config = compile('schema/config.json')
    const target = (token) => ({ targets: { prod: { platform: 'claude', token, ca: { file: 'ca.pem' } } } })
    expect([{ env: 'KEY' }, 'literal'].map((token) => config(target(token)))).toEqual([true, false])
  })
})
