import type { Context } from 'hono'
import type { Engine } from '../engine/engine.ts'
import type { Keyring } from './keyring.ts'

export interface Env {
  Variables: { engine: Engine; keyring: Keyring }
}

export type RequestContext = Context<Env>

/** From here on, the history names this actor for what the request does. */
export function actAs(c: RequestContext, actor: string): Engine {
  c.set('engine', { ...c.var.engine, actor })
  return c.var.engine
}
