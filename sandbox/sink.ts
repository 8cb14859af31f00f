import { Listeners } from './server/listeners.ts'
import { dispatch, rootApp, type Service } from './server/service.ts'

export interface Delivery {
  headers: Record<string, string>
  /** The text as sent, so that a signature over it can be checked. */
  body: string
}

/** Takes alerts at `POST /sink/:name`. */
export interface Sink {
  received(name: string): Delivery[]
  onReceive(listener: (delivery: Delivery & { name: string }) => void): () => void
}

const app = rootApp<{ record(name: string, delivery: Delivery): void }>().post('/sink/:name', (c) => {
  const { headers, text } = c.env.request
  c.env.record(c.req.param('name'), { headers: Object.fromEntries(headers), body: text })
  return c.text('ok')
})

export function createSink(): { service: Service; controls: Sink } {
  const deliveries = new Map<string, Delivery[]>()
  const listeners = new Listeners<Delivery & { name: string }>()

  function record(name: string, delivery: Delivery): void {
    const received = deliveries.get(name) ?? []
    received.push(delivery)
    deliveries.set(name, received)
    listeners.tell({ name, ...delivery })
  }

  return {
    service: {
      answer: (request) => dispatch(app, { request, record }),
      errorBody: ({ message }) => ({ error: message }),
    },
    controls: { received: (name) => [...(deliveries.get(name) ?? [])], onReceive: listeners.add },
  }
}
