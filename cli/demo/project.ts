import { cp, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { createSandbox, type Sandbox } from '../../sandbox/sandbox.ts'
import { MINUTE } from '../../shared/core/duration.ts'
import type { Logger } from '../../shared/core/logger.ts'
import { type Service, startService } from '../../shared/wiring/local/serve.ts'
import { SANDBOX_ENV, SANDBOX_PORT } from '../sandbox-settings.ts'

/** Two folders up, both from here and from the bundle in dist/cli. */
const TOUR = new URL('../../examples/tour', import.meta.url)

/** A copy of the tour's project, pointed at stand-in platforms on loopback. */
export interface DemoProject {
  dir: string
  sandbox: Sandbox
  /** Starts the service, and has the Claude stand-in send it webhooks. */
  serve(port: number, log: Logger): Promise<Service>
  tearDown(): Promise<void>
}

export async function createDemoProject(): Promise<DemoProject> {
  const dir = await mkdtemp(join(tmpdir(), 'driftwarden-demo-'))
  const cleanups: (() => unknown)[] = [() => rm(dir, { recursive: true, force: true })]
  const tearDown = async (): Promise<void> => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup()
  }
  const sandbox = createSandbox()
  sandbox.recording = false
  try {
    const { url, close } = await sandbox.listen()
    cleanups.push(close)
    await cp(TOUR, dir, { recursive: true, filter: (path) => basename(path) !== '.driftwarden' })
    const config = join(dir, 'driftwarden.yaml')
    await writeFile(config, (await readFile(config, 'utf8')).replaceAll(`http://127.0.0.1:${SANDBOX_PORT}`, url))
  } catch (error) {
    await tearDown()
    throw error
  }

  async function serve(port: number, log: Logger): Promise<Service> {
    const service = await startService({ dir, port, log, intervalMs: MINUTE, env: SANDBOX_ENV })
    const stopSending = sandbox.claude.onWebhook((delivery) => {
      // As on the real platform, a webhook that is lost is not the sender's trouble.
      fetch(`${service.url}/webhooks/claude/prod`, { method: 'POST', ...delivery }).catch(() => undefined)
    })
    cleanups.push(service.stop, stopSending)
    return service
  }
  return { dir, sandbox, serve, tearDown }
}
