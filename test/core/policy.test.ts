import { expect, test } from 'vitest'
import { isOpen, nextOpening, policySchema } from '../../shared/core/policy.ts'

const nightly = { cron: '0 23 * * *', duration: '2h' }

test('with no window, any time will do', () => {
  expect(isOpen(undefined, new Date(0))).toBe(true)
})

test.each([
  ['2027-01-04T22:59:59.999Z', false],
  ['2027-01-04T23:00:00.000Z', true],
  ['2027-01-05T00:59:59.999Z', true],
  ['2027-01-05T01:00:00.000Z', false],
])('a window over midnight includes its start and not its end: %s', (time, open) => {
  expect(isOpen(nightly, new Date(time))).toBe(open)
})

test('a window follows its timezone through summer time', () => {
  const window = { cron: '0 9 * * *', duration: '1h', timezone: 'Europe/Paris' }
  const times = ['2027-01-04T08:30Z', '2027-07-05T08:30Z', '2027-07-05T07:30Z']
  expect(times.map((time) => isOpen(window, new Date(time)))).toEqual([true, false, true])
})

test('a window still opens on the night that its hour is skipped', () => {
  const window = { cron: '30 2 * * *', duration: '1h', timezone: 'Europe/Paris' }
  expect(nextOpening(window, new Date('2027-03-27T12:00Z')).toISOString()).toMatch(/^2027-03-28/)
})

test('a weekday window next opens after the weekend', () => {
  const saturday = new Date('2027-01-02T10:00Z')
  expect(nextOpening({ cron: '0 9 * * MON-FRI', duration: '8h' }, saturday)).toEqual(new Date('2027-01-04T09:00Z'))
})

test.each([
  [{ cron: 'nightly' }, 'five fields'],
  [{ cron: '0 0 23 * * *' }, 'five fields'],
  [{ cron: '0 0 30 2 *' }, 'comes round'],
  [{ cron: '2027-01-04T23:00:00' }, 'comes round'],
  [{ timezone: 'Paris' }, 'IANA timezone'],
  [{ duration: '0m' }, 'never opens'],
])('a window with %j is refused', (fault, hint) => {
  expect(policySchema.safeParse({ window: nightly }).success).toBe(true)
  expect(policySchema.safeParse({ window: { ...nightly, ...fault } }).error?.message).toContain(hint)
})
