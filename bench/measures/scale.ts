import assert from 'node:assert/strict'
import type { Bench } from '../rig/bench.ts'
import type { Run } from '../rig/project.ts'
import { teams } from '../rig/workload.ts'
import { atMost, type Measure, megabytes, type Row, seconds, times, type Unit } from '../row.ts'

interface Runs {
  apply: Run
  scan: Run
}

export const measure: Measure = async (bench) => {
  const small = await applyAndScan(bench, 10_000)
  const large = await applyAndScan(bench, 100_000)

  const growth = (name: string, of: (runs: Runs) => number, unit: Unit): Row => {
    const detail = `${unit(of(large))} against ${unit(of(small))}`
    return atMost(`100,000 against 10,000: ${name}`, of(large) / of(small), 12, times, detail)
  }
  return [
    growth('first apply, time', ({ apply }) => apply.milliseconds, seconds),
    growth('first apply, peak memory', ({ apply }) => apply.peakBytes, megabytes),
    growth('repeat scan, time', ({ scan }) => scan.milliseconds, seconds),
    growth('repeat scan, peak memory', ({ scan }) => scan.peakBytes, megabytes),
    growth('bytes written by both', ({ apply, scan }) => apply.bytesWritten + scan.bytesWritten, megabytes),
  ]
}

/** With no latency, which grows in step with the work and would hide whatever does not. */
async function applyAndScan(bench: Bench, size: number): Promise<Runs> {
  const project = await bench.declared(teams(size), 0)
  const runs = { apply: await project.firstApply(), scan: await project.cleanScan() }
  project.platform.stop()
  assert.ok(runs.apply.bytesWritten > 100 * size, "the probe did not see the ledger's writes")
  return runs
}
