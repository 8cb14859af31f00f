import type { Scenario } from './scenario.ts'
import { PLAIN_SETUP } from './written.ts'

/** Takes out whatever a failure does not need. It tries a few dozen scenarios, where fast-check would try hundreds. */
export async function shrink(scenario: Scenario, stillFails: (simpler: Scenario) => Promise<boolean>) {
  let best = scenario
  const attempt = async (change: Partial<Scenario>) => {
    const simpler = { ...best, ...change }
    if (JSON.stringify(simpler) !== JSON.stringify(best) && (await stillFails(simpler))) best = simpler
  }
  const dropSteps = async () => {
    for (let at = best.steps.length - 1; at >= 0; at--) await attempt({ steps: best.steps.toSpliced(at, 1) })
  }
  await dropSteps()
  for (const at of best.steps.keys()) {
    for (const plain of [{ faults: [] }, { until: 'idle' }, { seed: 0 }])
      await attempt({ steps: best.steps.with(at, { ...best.steps[at], ...plain }) })
  }
  for (const [key, plain] of Object.entries(PLAIN_SETUP)) await attempt({ setup: { ...best.setup, [key]: plain } })
  await dropSteps()
  return best
}
