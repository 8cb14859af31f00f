import { expect, it } from 'vitest'
import { appliedProject, RANDOM, VAULT } from './project.ts'

it('report is Markdown by default, and also CSV and JSON', async () => {
  const project = await appliedProject([...VAULT, RANDOM])
  await project.run('rotate', 'tracker-token')
  expect(await project.run('report')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^# Driftwarden audit report.*`default\/secret\/tracker-token` \| [^|]+ \| rotated/s),
  })
  const { stdout: csv } = await project.run('report', '--since', '7d', '--format', 'csv')
  expect(csv).toMatch(/^section,address,.*\nrotation,default\/secret\/tracker-token,rotated,/s)
  const { secrets } = await project.json('report')
  expect(secrets).toMatchObject([{ rotations: [{ kind: 'first' }, { kind: 'rotated' }] }])
  expect(JSON.parse((await project.run('report', '--format', 'json')).stdout).secrets).toEqual(secrets)

  for (const [args, cause] of [
    [['--since', '30'], 'Give a duration'],
    [['--since', '2999-01-01'], 'is in the future'],
    [['--bundle', 'nowhere'], 'there is no bundle nowhere'],
    [['--format', 'csv', '--json'], 'either --json or --format csv'],
  ])
    expect(await project.run('report', ...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) })
})

it('history --since gives the events from that time on', async () => {
  const project = await appliedProject([...VAULT, RANDOM])
  await project.run('pause')
  const { events } = await project.json('history', '--since', '1h')
  expect(events.length).toBeGreaterThan(2)
  expect(await project.json('history', '--since', events[0].time)).toEqual({ code: 0, events: [events[0]] })
  expect(await project.json('history', '--since', '1h', '--limit', '2')).toEqual({
    code: 0,
    events: events.slice(0, 2),
  })
})
