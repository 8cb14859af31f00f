import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readdirSync, statSync } from 'node:fs'
import { basename, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { atMost, count, type Measure, megabytes, percentile } from '../row.ts'

const IMPORTS = 5

const TIME_ONE_IMPORT = `
  const startedAt = performance.now()
  const { handler } = await import(process.argv[1])
  if (typeof handler === 'function') console.log(performance.now() - startedAt)`

/** Importing a function makes its clients, and sends nothing. */
const NOWHERE = 'http://127.0.0.1:9'
const ENVIRONMENT = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ENDPOINT_URL: NOWHERE,
  AWS_REGION: 'us-east-1',
  LOG_LEVEL: 'silent',
  STACK_NAME: 'bench',
  BUCKET: 'bench',
  SECRET_PREFIX: 'bench',
  SCANS_QUEUE: NOWHERE,
  DRIFT_QUEUE: NOWHERE,
  ROTATIONS_QUEUE: NOWHERE,
  ALERTS_QUEUE: NOWHERE,
  DEAD_LETTERS: NOWHERE,
}

export const measure: Measure = async (bench) => {
  const folder = join(bench.dist, 'functions')
  const entries = readdirSync(folder).filter((file) => file.endsWith('.mjs'))
  assert.equal(entries.length, 5, 'the build did not make five functions')
  return entries.map((entry) => {
    const name = basename(entry, '.mjs')
    const chunks = readdirSync(join(folder, name)).map((chunk) => join(name, chunk))
    const bytes = [entry, ...chunks].reduce((sum, file) => sum + statSync(join(folder, file)).size, 0)
    const imports = Array.from({ length: IMPORTS }, () => importTime(join(folder, entry)))
    return atMost(`Bundle: ${name}`, bytes, 2.5e6, megabytes, `imports in ${count(percentile(imports, 50))} ms`)
  })
}

function importTime(path: string): number {
  const parameters = ['--no-warnings', '--input-type=module', '--eval', TIME_ONE_IMPORT, pathToFileURL(path).href]
  const milliseconds = Number(execFileSync(process.execPath, parameters, { env: ENVIRONMENT, encoding: 'utf8' }))
  assert.ok(milliseconds > 0, `${path} exports no handler`)
  return milliseconds
}
