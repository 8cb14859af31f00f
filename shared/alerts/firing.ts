import { type DriftEvent, isFindingEvent, ROTATION_DROPPED } from '../core/event.ts'

/** The same for all events about one thing: one finding, or the reconciling or rotating of one address. */
export function alertKeyOf(event: DriftEvent): string {
  if (isFindingEvent(event)) return event.data.id
  return `${event.data.action === ROTATION_DROPPED ? 'rotation' : event.type.split('.')[1]} ${event.data.address}`
}

export function isFiring({ type }: DriftEvent): boolean {
  return /\.(?:opened|changed|failed)$/.test(type)
}

/** The firing events that no later event in the list replaces or ends. */
export function stillFiring(events: readonly DriftEvent[]): Set<DriftEvent> {
  const latest = new Map(events.map((event) => [alertKeyOf(event), event]))
  return new Set([...latest.values()].filter(isFiring))
}
