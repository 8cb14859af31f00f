import { KEYS } from '../../../sandbox/sandbox.ts'
import { halos } from '../../../shared/platforms/halos/platform.ts'
import { connectDirectly, kindOf } from '../direct.ts'

export const token = kindOf(halos, 'halos.token')
export const check = kindOf(halos, 'halos.check')
export const TOKENS = '/api/v1/service-tokens'

export function connectHalos(options: Parameters<typeof connectDirectly>[2] = {}) {
  const settings = { endpoint: 'http://127.0.0.1/', token: { secret: 'own' } }
  return connectDirectly(halos, settings, { secrets: { own: KEYS.halosToken }, ...options })
}
