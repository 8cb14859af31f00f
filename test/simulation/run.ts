import { parseArgs } from 'node:util'
import { goStreamless } from '../support/streamless.ts'
import { play } from './play.ts'
import { scenarioOf } from './scenario.ts'
import { shrink } from './shrink.ts'

// `npm run simulate -- --from 1 --count 10000` runs those seeds. `--explain SEED` shrinks one, and prints its calls.

const { values } = parseArgs({
  options: {
    from: { type: 'string', default: '1' },
    count: { type: 'string', default: '1000' },
    explain: { type: 'string' },
  },
})

function whole(flag: string) {
  if (/^\d+$/.test(values[flag])) return Number(values[flag])
  console.error(`--${flag} takes a whole number, not ${values[flag]}`)
  return process.exit(1)
}

async function explain(seed: number) {
  const promiseOf = async (scenario) => (await play(scenario)).violation?.split(':')[0]
  const broken = await promiseOf(scenarioOf(seed))
  const stillFails = async (simpler) => (await promiseOf(simpler)) === broken
  const scenario = broken ? await shrink(scenarioOf(seed), stillFails) : scenarioOf(seed)
  const { trace, violation, simulation } = await play(scenario, { verbose: true })
  console.log([...trace, JSON.stringify(simulation.state.pages), JSON.stringify(scenario)].join('\n'))
  console.log(violation ?? 'Every promise held.')
  return violation ? 1 : 0
}

async function run(from: number, count: number) {
  const total = new Map<string, number>()
  const startedAt = performance.now()
  let [failures, calls, last] = [0, 0, count]
  // Ctrl-C ends the run with the sequence at hand, and still gives the tallies.
  process.once('SIGINT', () => {
    last = 0
  })
  Error.stackTraceLimit = 0
  for (let done = 1; done <= last; done++) {
    const seed = from + done - 1
    const { violation, tally, trace } = await play(scenarioOf(seed))
    calls += trace.length
    for (const [what, times] of tally) total.set(what, (total.get(what) ?? 0) + times)
    if (violation) console.log(`seed ${seed}: ${violation}`)
    if (violation) failures++
    if (done % 250 !== 0 && done < last) continue
    const { user, system } = process.cpuUsage()
    const seconds = Math.round((performance.now() - startedAt) / 1000)
    const cpu = Math.round((user + system) / 1000 / done)
    console.error(`${done} sequences, ${calls} calls, ${failures} failed, ${seconds} s, ${cpu} ms of CPU each`)
  }
  for (const what of [...total.keys()].sort()) console.log(`${String(total.get(what)).padStart(8)}  ${what}`)
  return failures > 0 ? 1 : 0
}

goStreamless()
const outcome = values.explain ? explain(whole('explain')) : run(whole('from'), whole('count'))
void outcome.then((code) => {
  process.exitCode = code
})
