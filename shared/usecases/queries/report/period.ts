import { SECOND } from '../../../core/duration.ts'

export interface Period {
  since: string
  until: string
}

export function secondsBetween(from: string, to: string): number {
  return Math.max(0, Math.round((Date.parse(to) - Date.parse(from)) / SECOND))
}
