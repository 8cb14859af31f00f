import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'

const INSTALL = 'micromamba create -y -p ./.tools -c conda-forge moto flask flask-cors cfn-lint'

/** The path of a program on PATH or in .tools/bin. */
export function findTool(name: string): string {
  const folders = [...(process.env.PATH ?? '').split(delimiter), resolve(import.meta.dirname, '../../.tools/bin')]
  const path = folders.map((folder) => join(folder, name)).find((candidate) => existsSync(candidate))
  if (path) return path
  throw new Error(`${name} is neither on PATH nor in .tools/bin. Install it with:\n\n  ${INSTALL}\n`)
}

export const REGION = 'us-east-1'
export const ACCOUNT = '123456789012'

export function clientSettings(endpoint: string, accessKeyId = 'tester') {
  return { endpoint, region: REGION, credentials: { accessKeyId, secretAccessKey: 'dummy' } }
}

/** The environment that points another process's SDK at `endpoint`, and away from any profile. */
export function awsEnvironment(endpoint: string, accessKeyId = 'tester') {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: REGION,
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: 'dummy',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  }
}

/** Starts moto, a stand-in for AWS, on a free loopback port. */
export async function startMoto() {
  const child = spawn(findTool('moto_server'), ['--host', '127.0.0.1', '--port', '0'], {
    stdio: ['ignore', 'ignore', 'pipe'],
    env: {
      PATH: process.env.PATH,
      AWS_EC2_METADATA_DISABLED: 'true',
      PYTHONPATH: join(import.meta.dirname, 'moto-fixes'),
      PYTHONDONTWRITEBYTECODE: '1',
    },
  })
  const exited = once(child, 'exit')
  let output = ''
  const endpoint = await new Promise<string>((resolve, reject) => {
    child.stderr.on('data', (chunk) => {
      output = (output + chunk).slice(-4000)
      const url = /Running on (http:\/\/127\.0\.0\.1:\d+)/.exec(output)?.[1]
      if (url) resolve(url)
    })
    exited.then(() => reject(new Error(`moto did not start:\n${output}`)), reject)
  })
  return {
    endpoint,
    client: clientSettings(endpoint),
    /** The end of moto's own log, which is where its stack traces go. */
    log: () => output,
    async stop() {
      child.kill()
      await exited
    },
  }
}
