import { setTimeout as sleep } from 'node:timers/promises'
import { ConnectionLost, type Faults, serveFaulty } from './faults.ts'
import { type Incoming, readIncoming } from './incoming.ts'
import { type Service, serve } from './service.ts'

export interface LoggedRequest extends Pick<Incoming, 'method' | 'path' | 'query' | 'body'> {
  /** What the server answered, even if that was lost on the way; 0 if it never did. */
  status: number
}

export interface Traffic {
  requests: LoggedRequest[]
  /** Whether requests are added to `requests`. They are counted either way. */
  recording: boolean
  requestCount: number
}

interface Network {
  route(path: string): Service
  faults: Faults
  traffic: Traffic
  latencyMs: number
}

/** All that lies between a client and the stand-ins: the log, latency and faults. */
export function createFetch({ route, faults, traffic, latencyMs }: Network): typeof fetch {
  return async (input, init) => {
    // Before an upload, the Anthropic SDK fetches this to learn which Response class it is dealing with.
    if (input === 'data:,') return new Response('')
    const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined)
    signal?.throwIfAborted()

    const request = await readIncoming(input, init)
    const { method, path, query, body } = request
    const logged = { method, path, query, body, status: 0 }
    traffic.requestCount += 1
    if (traffic.recording) traffic.requests.push(logged)

    if (latencyMs > 0) await sleep(latencyMs, undefined, { signal }).catch(() => signal?.throwIfAborted())
    const fault = faults.take(request)
    const response = await (fault ? serveFaulty(route(path), request, fault, signal) : serve(route(path), request))
    logged.status = response.status
    if (fault && 'drop' in fault) throw new ConnectionLost()
    signal?.throwIfAborted()
    return response
  }
}
