import assert from 'node:assert/strict'
import { SILENT } from '../../cli/terminal/logger.ts'
import { systemClock } from '../../shared/core/clock.ts'
import type { Bucket } from '../../shared/core/runtime.ts'
import type { Engine } from '../../shared/engine/engine.ts'
import { Ledger } from '../../shared/ledger/ledger.ts'
import { bundlePage } from '../../shared/ledger/page.ts'
import { requestRotation } from '../../shared/usecases/commands/request.ts'
import { drain } from '../../shared/usecases/jobs/run-job.ts'
import { createEngine } from '../../shared/wiring/engine.ts'
import { openLocal } from '../../shared/wiring/local/project.ts'
import { Network } from '../../shared/wiring/network.ts'
import type { Bench } from '../rig/bench.ts'
import { type Project, type Run, TARGET } from '../rig/project.ts'
import { issuedSecrets, teams } from '../rig/workload.ts'
import { atMost, count, type Measure, megabytes, type Row, seconds, times, type Unit } from '../row.ts'

/** Enough for the head to fill and be moved into a chunk a few times, so that the mean counts those writes too. */
const CHANGES = 100

const kilobytes: Unit = (bytes) => `${count(bytes / 1000)} KB`

/** Bytes of the ledger and the history that were read and written. */
interface Moved {
  cold: number
  warm: number
}

export const measure: Measure = async (bench) => {
  const heals = [await healing(await bench.applied(teams(1000))), await healing(await bench.large())] as const
  const [few, many] = [await issuing(bench, 100), await issuing(bench, 1000)]
  const rotations = [await rotating(few.project), await rotating(many.project)] as const
  const growth = (name: string, limit: number, [small, large]: [number, number], unit: Unit): Row =>
    atMost(name, large / small, limit, times, `${unit(large)} against ${unit(small)}`)
  const cold = (measure: string, [small, large]: readonly [Moved, Moved]): Row => ({
    measure,
    result: `${kilobytes(large.cold)} against ${kilobytes(small.cold)}`,
  })
  return [
    growth('One heal among 10,000 against 1,000: bytes, warm', 2, [heals[0].warm, heals[1].warm], kilobytes),
    cold('The same, cold', heals),
    growth('One rotation among 1,000 against 100: bytes, warm', 2, [rotations[0].warm, rotations[1].warm], kilobytes),
    cold('The same, cold', rotations),
    growth('Issuing 1,000 secrets against 100: bytes', 12, [few.run.bytesWritten, many.run.bytesWritten], megabytes),
    growth('Issuing 1,000 secrets against 100: time', 12, [few.run.milliseconds, many.run.milliseconds], seconds),
  ]
}

async function issuing(bench: Bench, size: number): Promise<{ project: Project; run: Run }> {
  const project = await bench.declared(issuedSecrets(size))
  return { project, run: await project.run(['rotate', '--due', '--yes']) }
}

async function healing(project: Project): Promise<Moved> {
  const { platform } = project
  const paths = Object.values(await platform.ask('pathsByName', 'agents'))
  const latency = await platform.ask('setLatency', 0)
  const moved = await bytesFor(project, async (engine, index, settle) => {
    const path = paths[index] ?? ''
    const { id, description } = await platform.ask('call', 'GET', path)
    await platform.ask('call', 'POST', path, { description: 'Changed by someone else' })
    const only = { kind: 'claude.agent', id: String(id) }
    await engine.queue.send([{ type: 'scan', scope: TARGET, only, trace: 'bench' }])
    await settle()
    assert.equal((await platform.ask('call', 'GET', path)).description, description, 'it was not healed')
  })
  await platform.ask('setLatency', latency)
  return moved
}

function rotating(project: Project): Promise<Moved> {
  return bytesFor(project, async (engine, index, settle) => {
    const { address } = await requestRotation(engine, { name: `key-${index % CHANGES}` })
    await settle()
    const record = (await engine.ledger.read(bundlePage('default'))).secrets.get(address)
    assert.equal(record?.generation, index < CHANGES ? 2 : 3, 'it was not rotated')
  })
}

/** The service's jobs in this process: the first change finds nothing cached, and the mean of the rest is taken. */
async function bytesFor(
  project: Project,
  change: (engine: Engine, index: number, settle: () => Promise<void>) => Promise<void>,
): Promise<Moved> {
  const { runtime, declared } = await openLocal(project.dir, 'write')
  let bytes = 0
  const bucket = metered(runtime.bucket, (key, { length }) => {
    if (/^(ledger|history)\//.test(key)) bytes += length
  })
  const shared = { declared, log: SILENT, ledger: new Ledger(bucket, systemClock), network: new Network() }
  const engine = createEngine({ runtime: { ...runtime, bucket }, ...shared })
  const settle = async (): Promise<void> => assert.deepEqual(await drain(engine, runtime.queue), [])
  await change(engine, 0, settle)
  const cold = bytes
  for (let index = 1; index <= CHANGES; index++) await change(engine, index, settle)
  return { cold, warm: (bytes - cold) / CHANGES }
}

function metered(bucket: Bucket, note: (key: string, body: Uint8Array) => void): Bucket {
  return {
    list: (prefix) => bucket.list(prefix),
    async get(key, knownEtag) {
      const object = await bucket.get(key, knownEtag)
      if (typeof object === 'object') note(key, object.body)
      return object
    },
    put(key, body, ifEtag) {
      note(key, body)
      return bucket.put(key, body, ifEtag)
    },
  }
}
