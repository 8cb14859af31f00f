import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { rootCertificates } from 'node:tls'
import { describe, expect, it } from 'vitest'
import { parse, parseAllDocuments } from 'yaml'
import { formatProblem } from '../shared/core/errors.ts'
import { readProject } from '../shared/declared/working-tree.ts'
import { catalog } from '../shared/wiring/catalog.ts'
import { createWorld, type World } from './support/world.ts'

const PAGES = ['README.md', ...readdirSync('docs').map((name) => `docs/${name}`)].filter(
  (path) => path.endsWith('.md') && existsSync(path),
)

const examples = PAGES.flatMap((page) =>
  [...readFileSync(page, 'utf8').matchAll(/^( *)```ya?ml\n(.*?)^ *```/gms)].map(([, indent, block], index) => {
    const text = block.replaceAll(new RegExp(`^${indent}`, 'gm'), '')
    return { page, number: index + 1, text, file: text.match(/^# (\S+)/)?.[1] }
  }),
)

/** Makes the files and folders that an example points at. */
async function furnish(world: World, file: string, text: string) {
  for (const [, path] of text.matchAll(/\{ file: "?([^\s}"]+)/g)) {
    await world.write(
      join(dirname(file), path),
      path.endsWith('.pem') ? rootCertificates[0] : path.endsWith('.md') ? 'Some text.' : 'max_body_bytes: 1024',
    )
  }
  for (const [, path] of text.matchAll(/\{ dir: "?([^\s}"]+)/g)) {
    await world.write(
      join(dirname(file), path, 'SKILL.md'),
      `---\nname: ${path.split('/').at(-1)}\ndescription: A skill.\n---\n`,
    )
  }
  const bundles = file === 'driftwarden.yaml' ? Object.values(parse(text).bundles ?? {}) : []
  for (const { path = 'declared', format } of bundles) {
    if (format === 'terraform') await world.write(path, '{"version":4}')
    else await world.write(join(path, format ? 'claude-lock.json' : '.keep'), '')
  }
}

/** What the examples of declarations take their administrator to have named. */
const GRANTS = {
  vault_servers: { main: { url: 'https://vault.example.com', login: { type: 'aws', role: 'driftwarden' } } },
  iam_users: ['support-agent'],
}

describe('each YAML example', () => {
  it('is found', () => {
    expect(examples.length).toBeGreaterThan(15)
  })

  it.each(examples)('$page, number $number, is valid', async ({ file, text }) => {
    expect(file, 'an example starts with a comment that names its file').toMatch(/\.ya?ml$/)
    expect(parseAllDocuments(text).flatMap(({ errors }) => errors)).toEqual([])
    if (/^(\.github|stages)\//.test(file)) return

    const world = await createWorld({ config: GRANTS })
    await world.write(file, text)
    await furnish(world, file, text)
    const { problems, desired } = await readProject(world.dir, catalog)
    expect(problems.map(formatProblem)).toEqual([])
    if (file !== 'driftwarden.yaml') expect(desired.resources.size + desired.secrets.size).toBeGreaterThan(0)
  })
})

it.each(PAGES)('%s links only to what exists', (page) => {
  const anchorsOf = (path: string) =>
    [...readFileSync(path, 'utf8').matchAll(/^#+ (.+)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w\- ]/g, '')
        .replaceAll(' ', '-'),
    )
  const links = [
    ...readFileSync(page, 'utf8')
      .replace(/```.*?```|`[^`\n]*`/gs, '')
      .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g),
  ]
  const broken = links.filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))
  })
  expect(broken.map(([link]) => link)).toEqual([])
})
