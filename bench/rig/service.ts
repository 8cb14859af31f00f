import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { readScanStatus, type ScanStatus } from '../../shared/ledger/scan-status.ts'
import { localRuntime } from '../../shared/runtime/local/runtime.ts'
import { type Project, TARGET } from './project.ts'

const PATIENCE_MS = 300_000

export interface Service {
  url: string
  /** Resolves once a full scan has ended that no earlier call gave. */
  nextScan(): Promise<ScanStatus>
}

/** Runs `work` while the built `serve` is running on a project. */
export async function whileServing<T>(
  project: Project,
  options: string[],
  work: (service: Service) => Promise<T>,
): Promise<T> {
  const { bucket } = localRuntime(project.dir)
  let since = new Date().toISOString()
  async function nextScan(): Promise<ScanStatus> {
    for (const giveUpAt = Date.now() + PATIENCE_MS; Date.now() < giveUpAt; await sleep(100)) {
      const scan = await readScanStatus(bucket, TARGET)
      if (!scan || scan.startedAt <= since) continue
      assert.ok(scan.readable && scan.resources === project.workload.size, 'the scan did not read every resource')
      since = scan.startedAt
      return scan
    }
    throw new Error('the service made no scan')
  }

  const child = project.start(['serve', '--port', '0', ...options])
  try {
    child.stderr.resume()
    return await work({ url: await urlIn(child.stdout), nextScan })
  } finally {
    if (child.kill()) await once(child, 'exit')
  }
}

async function urlIn(output: NodeJS.ReadableStream): Promise<string> {
  for await (const line of createInterface(output)) {
    const [url] = /http:\/\/[\w.]+:\d+/.exec(line) ?? []
    if (url) return url
  }
  throw new Error('`serve` ended without saying where it listens')
}
