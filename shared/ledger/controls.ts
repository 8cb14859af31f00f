import { type Address, covers } from '../core/address.ts'
import type { Page, Pause, Silence } from './page.ts'

/** The latest pause that stops unattended writes to a target or, with none given, to the whole service. */
export function pauseOn(service: Page, target?: string): Pause | undefined {
  return service.pauses.findLast((pause) => pause.target === undefined || pause.target === target)
}

export function silenceOn(service: Page, address: Address, now: Date): Silence | undefined {
  return service.silences.find(
    (silence) => covers(silence.address, address) && Date.parse(silence.until) > now.getTime(),
  )
}
