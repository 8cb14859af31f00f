import { readFileSync } from 'node:fs'
import { expect, it, vi } from 'vitest'
import { agent, appliedProject, RANDOM, VAULT } from '../cli/project.ts'
import { promtool } from './servers/promtool.ts'

const RULES = 'examples/prometheus/rules.yml'
const SUCCESS = { status: 0, output: expect.stringContaining('SUCCESS') }

it('promtool accepts the example config and its rules', () => {
  expect(promtool(['check', 'config', '--syntax-only', 'examples/prometheus/prometheus.yml'])).toEqual(SUCCESS)
  expect(promtool(['check', 'rules', '--lint-fatal', RULES])).toEqual(SUCCESS)
})

it('each rule fires when it should, and not before', () => {
  expect(promtool(['test', 'rules', 'test/peers/prometheus-cases.yml'])).toEqual(SUCCESS)
})

it('promtool accepts the metrics, which have every series that the rules and the manual name', async () => {
  const secret = { ...RANDOM, spec: { ...RANDOM.spec, every: '30d' } }
  const project = await appliedProject([agent(), ...VAULT, secret], { http: { read_token: { env: 'TOKEN' } } })
  project.env.TOKEN = 'read-token-of-this-test'
  const [url] = await project.start(['serve', '--port', '0']).shows(/http:\/\/127\.0\.0\.1:\d+/)
  const namesIn = (path: string) => readFileSync(path, 'utf8').match(/\bdriftwarden_\w+/g)

  const input = await vi.waitFor(async () => {
    const reply = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${project.env.TOKEN}` } })
    const text = await reply.text()
    for (const name of namesIn(RULES)) expect(text).toContain(`\n${name}{`)
    return text
  }, 30_000)
  expect(promtool(['check', 'metrics'], { input })).toEqual({ status: 0, output: '' })
  expect(new Set(namesIn('docs/self-hosting.md'))).toEqual(new Set(input.match(/(?<=^# TYPE )\w+/gm)))
})
