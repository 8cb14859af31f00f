import Anthropic from '@anthropic-ai/sdk'
import { expect } from 'vitest'
import { createSandbox, KEYS } from '../../sandbox/sandbox.ts'

export const HOUR = 3_600_000
export const model = 'claude-opus-4-7'
export const hello = { type: 'user.message', content: [{ type: 'text', text: 'Hello' }] }

export function clientOf(options) {
  return new Anthropic({ apiKey: KEYS.claude, baseURL: 'http://127.0.0.1:9', maxRetries: 0, ...options })
}

/** A sandbox whose clock moves only when told to, with the real SDK and a plain client on top. */
export function setup(options = {}) {
  let time = Date.parse('2027-01-04T00:00:00Z')
  const sandbox = createSandbox({ now: () => new Date(time), ...options })
  const { beta } = clientOf({ fetch: sandbox.fetch })

  async function send(method, path, { token, headers, body } = {}) {
    const response = await sandbox.fetch(`http://127.0.0.1:9${path}`, {
      method,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
      body: body instanceof URLSearchParams ? body : JSON.stringify(body),
    })
    return { status: response.status, headers: response.headers, body: JSON.parse((await response.text()) || 'null') }
  }

  async function deploy(params = {}) {
    const agent = await beta.agents.create({ name: 'a', model })
    const environment = await beta.environments.create({ name: 'e' })
    const required = { name: 'd', agent: agent.id, environment_id: environment.id, initial_events: [hello] }
    return beta.deployments.create({ ...required, ...params })
  }

  function advance(ms) {
    time += ms
  }

  return { sandbox, beta, send, deploy, advance }
}

export function refusal(status, text = '') {
  return { status, message: expect.stringContaining(text) }
}

export function skillFiles(name, folder = name) {
  return [new File([`---\nname: ${name}\ndescription: Helps\n---\nBody`], `${folder}/SKILL.md`)]
}
