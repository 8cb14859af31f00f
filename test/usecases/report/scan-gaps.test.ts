import { expect, it } from 'vitest'
import { HOUR, MINUTE } from '../../../shared/core/duration.ts'
import { writeScanStatus } from '../../../shared/ledger/scan-status.ts'
import { auditReport } from '../../../shared/usecases/queries/report/report.ts'
import { scanGaps } from '../../../shared/usecases/queries/report/scan-gaps.ts'
import { agent } from '../../support/declarations.ts'
import { MemoryBucket } from '../../support/memory-runtime.ts'
import { appliedWorld } from '../../support/world.ts'

const time = (minutes: number) => new Date(Date.parse('2027-01-04') + minutes * MINUTE).toISOString()
const every = (step: number, from: number, to: number) =>
  Array.from({ length: (to - from) / step + 1 }, (_, index) => from + index * step)

async function scanned(reads: number[], failures: number[] = []) {
  const bucket = new MemoryBucket()
  for (const minute of [...reads, ...failures].sort((a, b) => a - b)) {
    const status = { startedAt: time(minute), finishedAt: time(minute), readable: reads.includes(minute), resources: 1 }
    await writeScanStatus(bucket, 'prod', status)
  }
  return bucket
}

it.each([
  { reason: 'a steady schedule has none', reads: every(5, 0, 600), gaps: [] },
  { reason: 'nor has one that keeps within stale_after', reads: every(60, 0, 600), gaps: [] },
  { reason: 'an outage', reads: [...every(5, 0, 100), ...every(5, 300, 600)], gaps: [['no_scan', 100, 300]] },
  { reason: 'scans that have stopped', reads: every(5, 0, 100), gaps: [['no_scan', 100, 600]] },
  { reason: 'one that began before the period', reads: [-500, ...every(5, 10, 600)], gaps: [['no_scan', 0, 10]] },
  { reason: 'nothing is known before the first scan', reads: every(5, 200, 600), gaps: [['no_record', 0, 200]] },
  { reason: 'never scanned', reads: [], gaps: [['no_record', 0, 600]] },
  { reason: 'a scan dated in the future covers nothing', reads: [0, 900], gaps: [['no_scan', 0, 600]] },
  { reason: 'one failed scan is no gap', reads: every(10, 0, 600), failures: [305], gaps: [] },
  {
    reason: 'scans that fail, and then stop',
    reads: [0, 600],
    failures: every(5, 5, 200),
    gaps: [
      ['unreadable', 0, 200],
      ['no_scan', 200, 600],
    ],
  },
  {
    reason: 'spans that have left the status',
    reads: [...every(16, -2000, 96), ...every(16, 300, 3004)],
    gaps: [['no_scan', 96, 300]],
  },
])('$reason', async ({ reads, failures, gaps }) => {
  const engine = { bucket: await scanned(reads, failures) }
  const targets = [{ name: 'prod', staleAfterMs: HOUR }]
  const found = await scanGaps(engine as never, targets as never, { since: time(0), until: time(600) })
  expect(found).toMatchObject(gaps.map(([cause, from, to]) => ({ cause, from: time(from), to: time(to) })))
})

it('writes no more for a scan as the log grows', async () => {
  const largest = async (scans: number) =>
    Math.max(...(await scanned(every(60, 0, 60 * scans))).puts.map(({ bytes }) => bytes))
  expect(await largest(1000)).toBe(await largest(100))
})

it('shows the time in which the service was down', async () => {
  const world = await appliedWorld([agent('a')], { targets: ['prod'] })
  const since = world.clock.now()
  for (const wait of [0, 5 * MINUTE, 3 * HOUR, 5 * MINUTE]) {
    world.clock.advance(wait)
    await world.scan()
  }
  const { scan_gaps } = await auditReport(world.engine(), { since })
  expect(scan_gaps).toMatchObject([{ target: 'prod', cause: 'no_scan', seconds: 3 * 3600 }])
})
