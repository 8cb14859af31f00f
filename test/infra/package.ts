import { execFile } from 'node:child_process'
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { promisify } from 'node:util'

export const ROOT = resolve(import.meta.dirname, '../..')
/** Not the developer's own, and kept between runs: osls spends half its time compiling a schema that it caches here. */
const HOME = join(ROOT, 'node_modules/.cache/osls')
export const FUNCTIONS = ['scan', 'reconcile', 'rotate', 'notify', 'api'] as const
export type FunctionName = (typeof FUNCTIONS)[number]

/** The CloudFormation template that `npm run deploy -- --stage test` would send. The code in it is a placeholder. */
export async function packagedTemplate(params: Record<string, string> = {}) {
  const dir = await mkdtemp(join(tmpdir(), 'driftwarden-stack-'))
  try {
    for (const path of ['serverless.yml', 'infra']) await cp(join(ROOT, path), join(dir, path), { recursive: true })
    await mkdir(HOME, { recursive: true })
    await mkdir(join(dir, 'dist/functions'), { recursive: true })
    for (const name of FUNCTIONS) await writeFile(join(dir, `dist/functions/${name}.mjs`), '')
    const flags = Object.entries(params).flatMap(([name, value]) => ['--param', `${name}=${value}`])
    await promisify(execFile)(join(ROOT, 'node_modules/.bin/osls'), ['package', '--stage', 'test', ...flags], {
      cwd: dir,
      env: { PATH: process.env.PATH, HOME, AWS_EC2_METADATA_DISABLED: 'true' },
    })
    return JSON.parse(await readFile(join(dir, '.serverless/cloudformation-template-update-stack.json'), 'utf8'))
  } finally {
    await rm(dir, { recursive: true })
  }
}
