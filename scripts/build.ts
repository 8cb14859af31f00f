import { existsSync } from 'node:fs'
import { chmod, readdir, rm } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { type BuildOptions, build } from 'esbuild'

const root = join(import.meta.dirname, '..')
const dist = resolve(process.argv[2] ?? join(root, 'dist'))

/** A function's cold start grows with its bundle. */
const MAX_FUNCTION_BYTES = 1_500_000

const common: BuildOptions = {
  absWorkingDir: root,
  bundle: true,
  minify: true,
  platform: 'node',
  format: 'esm',
  // The ES module builds of dependencies are the ones that shake down.
  mainFields: ['module', 'main'],
  // CommonJS dependencies still call require for Node's own modules.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
  logLevel: 'warning',
}

async function buildFunctions(): Promise<void> {
  const entries = (await readdir(join(root, 'functions'))).filter((name) => name.endsWith('.ts'))
  await rm(join(dist, 'functions'), { recursive: true, force: true })
  const { metafile } = await build({
    ...common,
    entryPoints: entries.map((name) => `functions/${name}`),
    outdir: join(dist, 'functions'),
    outExtension: { '.js': '.mjs' },
    target: 'node24',
    metafile: true,
  })
  for (const [path, { bytes }] of Object.entries(metafile.outputs)) {
    console.error(`${path.padEnd(30)} ${Math.round(bytes / 1000)} kB`)
    if (bytes > MAX_FUNCTION_BYTES) throw new Error(`${path} is over ${MAX_FUNCTION_BYTES / 1e6} MB`)
  }
}

async function buildCli(): Promise<void> {
  await rm(join(dist, 'cli'), { recursive: true, force: true })
  // Splitting keeps lazy imports lazy, so that a command loads only what it uses.
  await build({ ...common, entryPoints: ['cli/main.ts'], outdir: join(dist, 'cli'), target: 'node20', splitting: true })
  await chmod(join(dist, 'cli/main.js'), 0o755)
}

await buildFunctions()
if (existsSync(join(root, 'cli/main.ts'))) await buildCli()
