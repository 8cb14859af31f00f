import { chmod, readdir, rm, writeFile } from 'node:fs/promises'
import { basename, join, resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { type BuildOptions, build, type Plugin } from 'esbuild'
import { licencesOf } from './licences.ts'

const root = join(import.meta.dirname, '..')
const { values, positionals } = parseArgs({ allowPositionals: true, options: { 'only-cli': { type: 'boolean' } } })
const dist = resolve(positionals[0] ?? join(root, 'dist'))

/** A function's cold start grows with its bundle. */
const MAX_FUNCTION_BYTES = 2_500_000

/** The SDKs import these lazily: for a browser, to run an agent's tools, and for credentials not in the environment. */
const NEVER_LOADED_ON_LAMBDA = [
  'bowser',
  '*/agent-toolset/node.mjs',
  ...['ini', 'process', 'sso', 'web-identity'].map((source) => `@aws-sdk/credential-provider-${source}`),
]

/** Any use of `z.core` keeps all of zod's translations, which outweigh the rest of it. */
const englishOnly: Plugin = {
  name: 'english-only',
  setup(bundler) {
    bundler.onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js'",
    }))
  },
}

const common: BuildOptions = {
  absWorkingDir: root,
  bundle: true,
  minify: true,
  // Keeps lazy imports lazy, such as the SDK that only a Claude target needs.
  splitting: true,
  platform: 'node',
  format: 'esm',
  // The ES module builds of dependencies are the ones that shake down.
  mainFields: ['module', 'main'],
  // CommonJS dependencies still call require for Node's own modules.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
  // Without it, write-file-atomic throws, and no parsed file is ever cached.
  define: { __filename: 'import.meta.filename' },
  plugins: [englishOnly],
  logLevel: 'warning',
}

/** Writes functions/NAME.mjs, with its chunks in functions/NAME/. */
async function buildFunction(name: string): Promise<void> {
  const { metafile } = await build({
    ...common,
    entryPoints: [`functions/${name}.ts`],
    outdir: join(dist, 'functions'),
    chunkNames: `${name}/[name]-[hash]`,
    outExtension: { '.js': '.mjs' },
    target: 'node24',
    external: NEVER_LOADED_ON_LAMBDA,
    metafile: true,
  })
  const bytes = Object.values(metafile.outputs).reduce((sum, output) => sum + output.bytes, 0)
  console.error(`${name} is ${Math.round(bytes / 1000)} kB`)
  if (bytes > MAX_FUNCTION_BYTES) throw new Error(`${name} may be at most ${MAX_FUNCTION_BYTES / 1000} kB`)
}

async function buildCli(): Promise<void> {
  const outdir = join(dist, 'cli')
  await rm(outdir, { recursive: true, force: true })
  const { metafile } = await build({
    ...common,
    entryPoints: ['cli/main.ts'],
    outdir,
    target: 'node20',
    metafile: true,
  })
  await chmod(join(outdir, 'main.js'), 0o755)
  await writeFile(join(outdir, 'LICENSES.txt'), await licencesOf(root, metafile))
}

async function buildFunctions(): Promise<void> {
  await rm(join(dist, 'functions'), { recursive: true, force: true })
  for (const file of await readdir(join(root, 'functions'))) {
    if (file.endsWith('.ts')) await buildFunction(basename(file, '.ts'))
  }
}

await buildCli()
if (!values['only-cli']) await buildFunctions()
