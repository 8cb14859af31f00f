import { setImmediate } from 'node:timers/promises'

/** Time moves only when a test advances it, or when the code under test sleeps. */
export function fakeClock(start = '2027-01-04T09:00:00Z') {
  let time = Date.parse(start)
  return {
    now: () => new Date(time),
    advance(milliseconds: number) {
      time += milliseconds
    },
    async sleep(milliseconds: number) {
      const wake = time + milliseconds
      await setImmediate()
      time = Math.max(time, wake)
    },
  }
}
