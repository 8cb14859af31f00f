import { type Claude, createClaude } from './claude/claude.ts'
import { createHalos, type Halos } from './halos/halos.ts'
import { createIssuers, type Issuers } from './issuers/issuers.ts'
import { KEYS } from './keys.ts'
import { createPistra, type Pistra } from './pistra/pistra.ts'
import { Clock } from './server/clock.ts'
import { type Fault, Faults } from './server/faults.ts'
import { type Listening, listen } from './server/listen.ts'
import { createFetch, type LoggedRequest, type Traffic } from './server/network.ts'
import type { Service } from './server/service.ts'
import { createSink, type Sink } from './sink.ts'

export { type Fault, KEYS, type LoggedRequest }

export interface SandboxOptions {
  now?: () => Date
  latencyMs?: number
  /** Enforce Claude's per-minute limits, and its caps on memory stores and deployments. */
  quotas?: boolean
}

/** Stand-ins for Claude Managed Agents, Halos, Pistra, two token issuers and an alert receiver. */
export interface Sandbox extends Traffic {
  /** Serves every stand-in in this process, by path, whatever the host. */
  fetch: typeof fetch
  /** Serves the same on 127.0.0.1; by default on a free port. */
  listen(port?: number): Promise<Listening>
  keys: typeof KEYS
  /** Returns a function that removes the fault. */
  fault(fault: Fault): () => void
  clearFaults(): void
  claude: Claude
  halos: Halos
  pistra: Pistra
  issuers: Issuers
  sink: Sink
}

export function createSandbox({ now = () => new Date(), latencyMs = 0, quotas = false }: SandboxOptions = {}): Sandbox {
  const claude = createClaude(new Clock(now), quotas)
  const halos = createHalos(new Clock(now))
  const issuers = createIssuers(new Clock(now), halos.controls.accepts)
  const pistra = createPistra(issuers.acceptsOAuth)
  const sink = createSink()

  function route(path: string): Service {
    if (path.startsWith('/v1/')) return claude.service
    if (path.startsWith('/api/v1/')) return halos.service
    if (path.startsWith('/admin/v1/')) return pistra.service
    return path.startsWith('/sink/') ? sink.service : issuers.service
  }

  const faults = new Faults()
  const traffic: Traffic = { requests: [], recording: true, requestCount: 0 }
  const fetch = createFetch({ route, faults, traffic, latencyMs })
  return Object.assign(traffic, {
    fetch,
    listen: (port = 0) => listen(fetch, port),
    keys: KEYS,
    fault: (fault: Fault) => faults.add(fault),
    clearFaults: () => faults.clear(),
    claude: claude.controls,
    halos: halos.controls,
    pistra: pistra.controls,
    issuers: issuers.controls,
    sink: sink.controls,
  })
}
