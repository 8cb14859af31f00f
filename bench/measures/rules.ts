import assert from 'node:assert/strict'
import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { parse, stringify } from 'yaml'
import type { Run } from '../rig/project.ts'
import { atMost, count, type Measure, percentile, seconds, type Unit } from '../row.ts'

const PAIRS = 5
const EXAMPLE = join(import.meta.dirname, '../../examples/rules/driftwarden.yaml')

/** With the example set's seven, these make ten. The project has no budgets, so that rule is turned round. */
const FURTHER_RULES = {
  'has-budget': { kinds: ['claude.deployment'], require: '!has(spec.budget)' },
  'has-owner': { kinds: ['claude.agent'], require: "'owner' in spec.metadata" },
  'plain-names': { require: "name.matches('^[a-z0-9-]+$')" },
  'all-declared': { require: 'declared' },
}

const percent: Unit = (share) => `${(share * 100).toFixed(1)}%`

export const measure: Measure = async (bench) => {
  const project = await bench.large()
  const path = join(project.dir, 'driftwarden.yaml')
  const config = await readFile(path, 'utf8')
  const rules = { ...parse(await readFile(EXAMPLE, 'utf8')).rules, ...FURTHER_RULES }
  assert.equal(Object.keys(rules).length, 10)

  // In turns, since the machine's speed varies from minute to minute.
  const [without, withRules]: [Run[], Run[]] = [[], []]
  while (without.length < PAIRS) {
    await writeFile(path, config + stringify({ rules }))
    withRules.push(await project.cleanScan())
    await writeFile(path, config)
    without.push(await project.cleanScan())
  }

  // An agent that nobody declared must break a rule, or none was evaluated.
  await writeFile(path, config + stringify({ rules }))
  const stranger = (await project.platform.ask('call', 'POST', '/v1/agents', {
    name: 'stranger',
    model: 'claude-opus-4-7',
  })) as { id: string }
  await assert.rejects(project.run(['scan']), /breaks the rule all-declared/)
  await project.platform.ask('call', 'POST', `/v1/agents/${stranger.id}/archive`)
  await writeFile(path, config)
  await project.run(['scan'])

  const medians = (of: (run: Run) => number): number[] =>
    [without, withRules].map((runs) => percentile(runs.map(of), 50))
  const added = (what: string, [before = 0, after = 0]: number[]) =>
    atMost(
      `Ten rules: ${what} added to a scan`,
      after / before - 1,
      0.1,
      percent,
      `${seconds(before)} to ${seconds(after)}`,
    )
  const [requests = 0, requestsWithRules = 0] = medians(({ traffic }) => traffic.requests)
  return [
    added(
      'time',
      medians(({ milliseconds }) => milliseconds),
    ),
    added(
      'processor time',
      medians(({ cpuMilliseconds }) => cpuMilliseconds),
    ),
    atMost('Ten rules: requests added to a scan', requestsWithRules - requests, 0, count),
  ]
}
