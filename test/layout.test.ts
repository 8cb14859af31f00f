import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path/posix'
import { expect, it } from 'vitest'

const DOMAIN = [
  'shared/declared',
  'shared/drift',
  'shared/ledger',
  'shared/reconcile',
  'shared/rotation',
  'shared/adoption',
]
const EDGE = ['shared/wiring', 'shared/usecases', 'shared/engine', 'shared/http']

/** What each folder may import, besides itself and `shared/core`. */
const MAY_IMPORT = {
  'shared/core': [],
  'shared/declared': [],
  'shared/drift': [],
  'shared/ledger': [],
  'shared/platforms': [],
  'shared/issuers': [],
  'shared/alerts': [],
  'shared/runtime': [],
  'shared/reconcile': ['shared/drift', 'shared/ledger'],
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

const folderOf = (path: string) =>
  path
    .split('/')
    .slice(0, path.startsWith('shared/') ? 2 : 1)
    .join('/')
const platformOf = (path: string) => path.match(/^shared\/platforms\/(\w+)\//)?.[1]

function breaches(file: string, source: string) {
  const from = folderOf(file)
  const imports = [...source.matchAll(/(?:from |import |import\()'(\.[^']+)'/g)]
  return imports.flatMap(([, specifier]) => {
    const path = join(dirname(file), specifier)
    const to = folderOf(path)
    const allowed =
      (to === from && (!platformOf(path) || platformOf(path) === platformOf(file))) ||
      (to === 'shared/core' && from !== 'sandbox') ||
      MAY_IMPORT[from]?.includes(to) ||
      (from === 'cli' && to === 'package.json') ||
      // Commands are loaded only when they are run, so no other pays for the sandbox.
      (to === 'sandbox' && /^cli\/(commands\/)?(demo|sandbox)/.test(file))
    return allowed ? [] : [`${file} imports ${path}`]
  })
}

it('keeps every import within the table', () => {
  const files = ['shared', 'functions', 'cli', 'sandbox']
    .flatMap((root) => readdirSync(root, { recursive: true }).map((path) => join(root, String(path))))
    .filter((file) => /\.tsx?$/.test(file))
  expect(new Set(files.map(folderOf))).toEqual(new Set(Object.keys(MAY_IMPORT)))
  expect(files.flatMap((file) => breaches(file, readFileSync(file, 'utf8')))).toEqual([])
})

it.each([
  ['shared/drift/x.ts', "import { a } from '../ledger/page.ts'"],
  ['shared/platforms/halos/x.ts', "import type { A } from '../claude/client.ts'"],
  ['sandbox/x.ts', "const a = await import('../shared/core/data.ts')"],
  ['cli/x.ts', "import { a } from '../sandbox/sandbox.ts'"],
])('would catch %s doing: %s', (file, source) => {
  expect(breaches(file, source)).toHaveLength(1)
})
