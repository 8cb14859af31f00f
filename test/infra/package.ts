import { execFile } from 'node:child_process'
import { cp, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { promisify } from 'node:util'

export const ROOT = resolve(import.meta.dirname, '../..')
/** Not the developer's own, and kept between runs: osls spends half its time compiling a schema that it caches here. */
const HOME = join(ROOT, 'node_modules/.cache/osls')
export const FUNCTIONS = ['scan', 'reconcile', 'rotate', 'notify', 'api'] as const
export type FunctionName = (typeof FUNCTIONS)[number]

interface OslsOptions {
  /** The text of stages/test.yml. */
  file?: string
  env?: Record<string, string>
}

/** Runs osls for the stage `test` in a copy of the project, and gives the template. The code in it is a placeholder. */
export async function osls(command: string, params: Record<string, string>, { file, env }: OslsOptions = {}) {
  const dir = await mkdtemp(join(tmpdir(), 'driftwarden-stack-'))
  try {
    for (const path of ['serverless.yml', 'infra']) await cp(join(ROOT, path), join(dir, path), { recursive: true })
    await symlink(join(ROOT, 'node_modules/@aws-sdk'), join(await folder(dir, 'infra/node_modules'), '@aws-sdk'))
    await mkdir(HOME, { recursive: true })
    for (const name of FUNCTIONS) await writeFile(join(await folder(dir, 'dist/functions'), `${name}.mjs`), '')
    if (file !== undefined) await writeFile(join(await folder(dir, 'stages'), 'test.yml'), file)
    const flags = Object.entries(params).flatMap(([name, value]) => ['--param', `${name}=${value}`])
    await promisify(execFile)(join(ROOT, 'node_modules/.bin/osls'), [command, '--stage', 'test', ...flags], {
      cwd: dir,
      env: { PATH: process.env.PATH, HOME, AWS_EC2_METADATA_DISABLED: 'true', ...env },
    }).catch(({ stdout, stderr }) => Promise.reject(new Error(stdout + stderr)))
    return JSON.parse(await readFile(join(dir, '.serverless/cloudformation-template-update-stack.json'), 'utf8'))
  } finally {
    await rm(dir, { recursive: true })
  }
}

async function folder(dir: string, path: string) {
  await mkdir(join(dir, path), { recursive: true })
  return join(dir, path)
}

/** The CloudFormation template that `npm run deploy -- --stage test` would send. */
export const packagedTemplate = (params: Record<string, string> = {}, file?: string) =>
  osls('package', params, { file })
