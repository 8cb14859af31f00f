import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path/posix'
import { expect, it } from 'vitest'
import { walkDependencies } from '../shared/core/order.ts'

const DOMAIN = [
  'shared/declared',
  'shared/drift',
  'shared/rules',
  'shared/ledger',
  'shared/reconcile',
  'shared/rotation',
  'shared/adoption',
]
const EDGE = ['shared/wiring', 'shared/usecases', 'shared/engine', 'shared/http']

/** What each folder may import, besides itself and `shared/core`. */
const MAY_IMPORT = {
  'shared/core': [],
  'shared/rules': [],
  'shared/declared': ['shared/rules'],
  'shared/drift': [],
  'shared/ledger': [],
  'shared/platforms': [],
  'shared/issuers': [],
  'shared/alerts': [],
  'shared/runtime': [],
  'shared/reconcile': ['shared/drift', 'shared/rules', 'shared/ledger'],
  'shared/rotation': ['shared/ledger'],
  'shared/adoption': ['shared/declared', 'shared/drift'],
  'shared/engine': DOMAIN,
  'shared/usecases': [...DOMAIN, 'shared/engine'],
  'shared/http': ['shared/usecases', 'shared/engine'],
  'shared/wiring': [...DOMAIN, ...EDGE, 'shared/platforms', 'shared/issuers', 'shared/alerts', 'shared/runtime'],
  functions: EDGE,
  cli: EDGE,
  sandbox: [],
}

const SOURCES = Object.fromEntries(
  ['shared', 'functions', 'cli', 'sandbox']
    .flatMap((root) => readdirSync(root, { recursive: true }).map((path) => join(root, String(path))))
    .filter((file) => /\.tsx?$/.test(file))
    .sort()
    .map((file) => [file, readFileSync(file, 'utf8')]),
)

const folderOf = (path: string) =>
  path
    .split('/')
    .slice(0, path.startsWith('shared/') ? 2 : 1)
    .join('/')
const platformOf = (path: string) => path.match(/^shared\/platforms\/(\w+)\//)?.[1]

/** Type-only imports, lazy ones and re-exports all count. */
function importsOf(file: string, source = '') {
  const imports = [...source.matchAll(/(?:from |import |import\(\s*)'(\.[^']+)'/g)]
  return imports.map(([, specifier]) => join(dirname(file), specifier))
}

function cyclesIn(sources: Record<string, string>) {
  const { cycles } = walkDependencies(Object.keys(sources), (file) => importsOf(file, sources[file]))
  return cycles.map((cycle) => cycle.join(' > '))
}

function isBarred(file: string, path: string) {
  // Only scripts/schema.ts makes the JSON Schema and the reference. Running code takes what that wrote.
  if (path.startsWith('shared/declared/generate/')) return !file.startsWith('shared/declared/generate/')
  // What is shared, or only reads, must not be able to start a job or a command.
  return /^shared\/(engine|usecases\/queries)\//.test(file) && /^shared\/usecases\/(jobs|commands)\//.test(path)
}

function breaches(file: string, source: string) {
  const from = folderOf(file)
  return importsOf(file, source).flatMap((path) => {
    const to = folderOf(path)
    const allowed =
      (to === from && (!platformOf(path) || platformOf(path) === platformOf(file))) ||
      (to === 'shared/core' && from !== 'sandbox') ||
      MAY_IMPORT[from]?.includes(to) ||
      (from === 'cli' && to === 'package.json') ||
      (from === 'shared/wiring' && to === 'schema') ||
      // Commands are loaded only when they are run, so no other pays for the sandbox.
      (to === 'sandbox' && /^cli\/(commands\/)?(demo|sandbox)/.test(file))
    return allowed && !isBarred(file, path) ? [] : [`${file} imports ${path}`]
  })
}

it('keeps every import within the table', () => {
  expect(new Set(Object.keys(SOURCES).map(folderOf))).toEqual(new Set(Object.keys(MAY_IMPORT)))
  expect(Object.entries(SOURCES).flatMap(([file, source]) => breaches(file, source))).toEqual([])
})

it.each([
  ['shared/drift/x.ts', "import { a } from '../ledger/page.ts'"],
  ['shared/platforms/halos/x.ts', "import type { A } from '../claude/client.ts'"],
  ['sandbox/x.ts', "const a = await import('../shared/core/data.ts')"],
  ['cli/x.ts', "import { a } from '../sandbox/sandbox.ts'"],
  ['shared/wiring/x.ts', "import { a } from '../declared/generate/json-schema.ts'"],
  ['shared/declared/x.ts', "import { a } from './generate/reference.ts'"],
  ['shared/engine/x.ts', "import { a } from '../usecases/jobs/scan.ts'"],
  ['shared/usecases/queries/x.ts', "import type { A } from '../commands/apply.ts'"],
])('would catch %s doing: %s', (file, source) => {
  expect(breaches(file, source)).toHaveLength(1)
})

it('has no cycle of imports', () => {
  expect(cyclesIn(SOURCES)).toEqual([])
})

it.each([
  "import { a } from '../a.ts'",
  "import type { A } from '../a.ts'",
  "const { a } = await import(\n  '../a.ts'\n)",
  "export { a } from '../a.ts'",
])('would catch a cycle that is closed by: %s', (source) => {
  const sources = { 'cli/a.ts': "import { b } from './b.ts'", 'cli/b.ts': "import './in/c.ts'", 'cli/in/c.ts': source }
  expect(cyclesIn(sources)).toEqual(['cli/a.ts > cli/b.ts > cli/in/c.ts'])
})
