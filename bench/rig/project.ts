import assert from 'node:assert/strict'
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { stringify } from 'yaml'
import { KEYS } from '../../sandbox/keys.ts'
import { localRuntime } from '../../shared/runtime/local/runtime.ts'
import type { Platform } from './platform.ts'
import type { Traffic } from './platform-process.ts'
import { CONNECTIONS, UNPACED } from './terms.ts'
import type { Workload } from './workload.ts'

export const TARGET = 'prod'

const PROBE = new URL('./probe.mjs', import.meta.url).href

/** One whole process of the command line. */
export interface Run {
  milliseconds: number
  cpuMilliseconds: number
  peakBytes: number
  bytesWritten: number
  traffic: Traffic
  stdout: string
}

/** A folder of declarations, the sandbox that it manages, and the built command line. */
export class Project {
  constructor(
    readonly dir: string,
    readonly workload: Workload,
    readonly platform: Platform,
    private readonly cli: string,
    private readonly invocation: string,
  ) {}

  async write(): Promise<void> {
    const { dir, workload } = this
    await mkdir(join(dir, 'declared'))
    await writeFile(join(dir, 'driftwarden.yaml'), stringify(configFor(await this.platform.ask('url'))))
    for (const [name, documents] of workload.files) {
      await writeFile(join(dir, 'declared', `${name}.yaml`), documents.map((one) => stringify(one)).join('---\n'))
    }
    for (const [name, text] of workload.texts ?? []) await writeFile(join(dir, 'declared', name), text)

    const { secrets } = localRuntime(dir)
    const values: [location: string, value: string][] = [
      ['config/targets/token', KEYS.claude],
      ['config/http/hook', KEYS.claudeWebhook],
      ['config/alerts/ops', KEYS.claudeWebhook],
      ...workload.secrets.map((name): [string, string] => [`bundles/default/${name}`, randomUUID()]),
    ]
    // Straight into the store's files: its own writes lock and flush, which is slow for thousands of secrets.
    for (const [location, value] of values) {
      const current = { id: randomUUID(), created_at: new Date().toISOString(), value }
      await mkdir(dirname(secrets.describe(location)), { recursive: true })
      await writeFile(secrets.describe(location), JSON.stringify({ location, current, others: [] }))
    }
  }

  /** Puts the files in the bucket, as `push` does for a stack. */
  async push(): Promise<void> {
    await this.invoke('push')
  }

  /** A cold function in a process of its own: see invocation.ts. */
  invoke(work: string): Promise<Run> {
    return this.run([work], '', this.invocation)
  }

  start(command: string[], program = this.cli): ChildProcessWithoutNullStreams {
    const stdio = Array<'pipe'>(4).fill('pipe')
    return spawn(process.execPath, ['--import', PROBE, program, ...command], { cwd: this.dir, stdio })
  }

  /** Throws unless the command exits with 0 and keeps to its share of connections. */
  async run(command: string[], stdin = '', program = this.cli): Promise<Run> {
    await this.platform.ask('resetTraffic')
    const startedAt = performance.now()
    const child = this.start(command, program)
    child.stdin.end(stdin)
    const [stdout, stderr, usage, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      text(child.stdio[3] as Readable),
      once(child, 'exit'),
    ])
    const milliseconds = performance.now() - startedAt
    assert.equal(code, 0, `${command.join(' ')} exited with ${code}:\n${stderr.slice(-2000)}${stdout.slice(-2000)}`)
    const traffic = await this.platform.ask('traffic')
    assert.ok(traffic.mostAtOnce <= CONNECTIONS, `${traffic.mostAtOnce} requests were in flight at once`)
    return { ...JSON.parse(usage), milliseconds, traffic, stdout }
  }

  async firstApply(): Promise<Run> {
    const run = await this.run(['apply', '--yes'])
    assert.equal((await this.platform.ask('paths')).length, this.workload.size, 'not each resource was made just once')
    return run
  }

  async cleanScan(): Promise<Run> {
    const run = await this.run(['scan'])
    assert.match(run.stdout.replaceAll(',', ''), new RegExp(`No drift in ${this.workload.size} resources`))
    assert.equal(run.traffic.writes, 0, 'a clean scan wrote to the platform, or sent an alert')
    return run
  }
}

function configFor(endpoint: string): object {
  return {
    targets: {
      [TARGET]: {
        platform: 'claude',
        endpoint,
        token: { secret: 'token' },
        webhook_key: { secret: 'hook' },
        concurrency: CONNECTIONS,
        requests_per_minute: UNPACED,
      },
    },
    alerts: { ops: { type: 'webhook', url: `${endpoint}/sink/ops`, key: { secret: 'ops' }, min_severity: 'high' } },
    policy: { mode: 'auto' },
  }
}
