import { cpus, loadavg, totalmem } from 'node:os'
import { type Measure, type Row, tableOf } from './row.ts'

for (const name of Object.keys(process.env))
  if (/^(ANTHROPIC|AWS)_|^(https?|all|no)_proxy$/i.test(name)) delete process.env[name]
process.env.AWS_EC2_METADATA_DISABLED = 'true'

// The last five run the engine in this process, and are last because a child's peak memory starts at its parent's size.
const MEASURES = new Map<string, () => Promise<{ measure: Measure }>>([
  ['scan', () => import('./measures/scan.ts')],
  ['rules', () => import('./measures/rules.ts')],
  ['webhook', () => import('./measures/webhook.ts')],
  ['delivery', () => import('./measures/delivery.ts')],
  ['apply', () => import('./measures/apply.ts')],
  ['bundles', () => import('./measures/bundles.ts')],
  ['scale', () => import('./measures/scale.ts')],
  ['prompts', () => import('./measures/prompts.ts')],
  ['alerts', () => import('./measures/alerts.ts')],
  ['ledger', () => import('./measures/ledger.ts')],
  ['history', () => import('./measures/history.ts')],
  ['redaction', () => import('./measures/redaction.ts')],
  ['aws', () => import('./measures/aws.ts')],
])

const chosen = process.argv.slice(2)
const unknown = chosen.find((name) => !MEASURES.has(name))
if (unknown !== undefined) {
  console.error(`There is no measure ${unknown}: choose from ${[...MEASURES.keys()].join(', ')}.`)
  process.exit(1)
}

const hardware = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`
console.log(`${hardware}, ${process.platform}, Node ${process.version}, load ${loadavg()[0]?.toFixed(2)}\n`)

const { Bench } = await import('./rig/bench.ts')
const bench = await Bench.build()
const rows: Row[] = []
try {
  for (const [name, load] of MEASURES) {
    if (chosen.length > 0 && !chosen.includes(name)) continue
    console.error(`Measuring ${name}`)
    rows.push(...(await (await load()).measure(bench)))
  }
} finally {
  console.log(tableOf(rows))
  await bench.close()
}
if (rows.some(({ holds }) => holds === false)) process.exitCode = 2
