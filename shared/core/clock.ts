import { setTimeout } from 'node:timers/promises'

export interface Clock {
  now(): Date
  sleep(milliseconds: number): Promise<void>
}

export const systemClock: Clock = { now: () => new Date(), sleep: (milliseconds) => setTimeout(milliseconds) }

export function millisecondsSince(timestamp: string, now: Date): number {
  return now.getTime() - Date.parse(timestamp)
}

export function timestampAfter(start: Date | string, milliseconds: number): string {
  return new Date(new Date(start).getTime() + milliseconds).toISOString()
}
