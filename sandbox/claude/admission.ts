import type { Clock } from '../server/clock.ts'
import type { Incoming } from '../server/incoming.ts'
import { refuse } from '../server/refusal.ts'

const AGENTS_BETA = 'managed-agents-2026-04-01'
const MEMORY_BETA = 'agent-memory-2026-07-22'

export function checkHeaders({ headers, path }: Incoming): void {
  if (!headers.has('anthropic-version')) refuse(400, 'anthropic-version: the header is required')
  const collection = path.split('/')[2]
  if (collection === 'skills' || collection === 'files') return
  const betas = (headers.get('anthropic-beta') ?? '').split(/\s*,\s*/)
  if (collection !== 'memory_stores') {
    if (!betas.includes(AGENTS_BETA)) refuse(400, `anthropic-beta: this endpoint needs ${AGENTS_BETA}`)
  } else if (betas.includes(AGENTS_BETA) === betas.includes(MEMORY_BETA)) {
    refuse(400, `anthropic-beta: this endpoint needs ${MEMORY_BETA} or ${AGENTS_BETA}, and not both`)
  }
}

const PER_MINUTE = { creates: 300, files: 500, others: 1200 }
const CREATE_PATH = /^\/v1\/\w+(\/[^/]+\/(credentials|versions))?$/

/** The organization's per-minute limits, by the sandbox's clock. */
export class RateLimits {
  readonly #windows = new Map<string, { endsAt: number; used: number }>()

  constructor(private readonly clock: Clock) {}

  spend({ method, path }: Incoming): void {
    const isCreate = method === 'POST' && CREATE_PATH.test(path)
    const bucket = path.startsWith('/v1/files') ? 'files' : isCreate ? 'creates' : 'others'
    const now = this.clock.now().getTime()
    const open = this.#windows.get(bucket)
    const window = open && now < open.endsAt ? open : { endsAt: now + 60_000, used: 0 }
    this.#windows.set(bucket, window)
    if (++window.used <= PER_MINUTE[bucket]) return
    const headers = { 'retry-after': String(Math.ceil((window.endsAt - now) / 1000)) }
    refuse(429, `this organization is limited to ${PER_MINUTE[bucket]} such requests a minute`, { headers })
  }
}
