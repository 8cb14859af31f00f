import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { cp, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { createSandbox, KEYS } from '../../sandbox/sandbox.ts'

// The settings of the npm that runs this test would otherwise steer the installs.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache|userconfig))/i.test(name)),
)
const run = (cwd: string, command: string, ...args: string[]) =>
  promisify(execFile)(command, args, { cwd, env: { ...env, KEY: KEYS.claude } })

let scratch: string
const sources = { 'the tarball': '', 'a git URL': '' }
let packed: string[]

beforeAll(async () => {
  scratch = await mkdtemp(join(tmpdir(), 'driftwarden-package-'))
  const [{ filename, files }] = JSON.parse(
    (await run('.', 'npm', 'pack', '--json', '--pack-destination', scratch)).stdout,
  )
  sources['the tarball'] = join(scratch, filename)
  packed = files.map(({ path }) => path)

  // A repository of the files as they are now, committed or not.
  const repository = join(scratch, 'repository')
  const { stdout } = await run('.', 'git', 'ls-files', '--cached', '--others', '--exclude-standard', '-z')
  for (const file of stdout.split('\0').filter(Boolean)) await cp(file, join(repository, file))
  await run(repository, 'git', 'init')
  await run(repository, 'git', 'add', '.')
  await run(repository, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-m', 'Test')
  sources['a git URL'] = `git+file://${repository}`
})

afterAll(() => rm(scratch, { recursive: true, force: true }))

/** Each relative link of each page, with the path in the package that it leads to. */
async function linksInTarball() {
  await run(scratch, 'tar', '-xzf', sources['the tarball'])
  return packed
    .filter((path) => path.endsWith('.md'))
    .flatMap((page) => {
      const prose = readFileSync(join(scratch, 'package', page), 'utf8').replace(/```.*?```|`[^`\n]*`/gs, '')
      const links = [...prose.matchAll(/\]\((?!\w+:)([^)#]+)[^)]*\)/g)]
      return links.map(([, path]) => ({ page, target: join(dirname(page), path) }))
    })
}

it('has no dead link', async () => {
  const links = await linksInTarball()
  expect(links).toContainEqual({ page: 'docs/deployment.md', target: 'infra/policies/push.json' })
  const isPacked = (target: string) => packed.some((path) => path === target || path.startsWith(join(target, '/')))
  expect(links.filter(({ target }) => !isPacked(target))).toEqual([])
})

it('packs the command line, its schemas, examples and licences, what its manual links to, and nothing else', async () => {
  const needed = [
    'dist/cli/main.js',
    'dist/cli/LICENSES.txt',
    'schema/declaration.json',
    'examples/tour/driftwarden.yaml',
    'LICENSE',
  ]
  expect(packed).toEqual(expect.arrayContaining(needed))
  const linked = (await linksInTarball()).map(({ target }) => target)
  const expected = /^(dist\/cli\/|schema\/|examples\/|docs\/|LICENSE$|README.md$|package.json$)/
  expect(packed.filter((path) => !expected.test(path) && !linked.includes(path))).toEqual([])
  expect(packed.filter((path) => path.includes('.driftwarden'))).toEqual([])
})

it.each(
  Object.keys(sources).flatMap((source) => [
    [source, 'locally'],
    [source, 'globally'],
  ]),
)(
  'runs the demo and a scan when installed from %s, %s',
  async (source, how) => {
    const home = await mkdtemp(join(scratch, 'user-'))
    await writeFile(join(home, 'package.json'), '{}')
    await run(home, 'npm', 'install', ...(how === 'globally' ? ['--global', '--prefix', home] : []), sources[source])
    const bin = join(home, how === 'globally' ? 'bin' : 'node_modules/.bin', 'driftwarden')
    expect((await run(home, bin, 'demo')).stdout).toMatch(/rotat/i)

    const { url, close } = await createSandbox().listen()
    try {
      await mkdir(join(home, 'declared'))
      await writeFile(
        join(home, 'driftwarden.yaml'),
        `targets: { prod: { platform: claude, endpoint: "${url}", token: { env: KEY } } }`,
      )
      await writeFile(join(home, 'declared/vault.yaml'), '{ kind: claude.vault, name: team }')
      await expect(run(home, bin, 'scan')).rejects.toMatchObject({ code: 2 })
      await run(home, bin, 'apply', '--yes')
      expect(JSON.parse((await run(home, bin, 'scan', '--json')).stdout).findings).toEqual([])
    } finally {
      await close()
    }
  },
  600_000,
)
