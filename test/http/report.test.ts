import { describe, expect, it } from 'vitest'
import { DAY } from '../../shared/core/duration.ts'
import { audit } from '../../shared/engine/audit.ts'
import { createRig, READ, type Rig } from './rig.ts'
import { visitor } from './visitor.ts'

const download = ({ app }: Rig, query: string) =>
  app.request(`/api/v1/report?${query}`, { headers: { authorization: `Bearer ${READ}` } })

describe('the audit report', () => {
  it('covers 30 days in JSON by default, says who did what, and changes nothing', async () => {
    const rig = await createRig()
    await rig.post('pause', { reason: 'long ago' })
    rig.world.clock.advance(31 * DAY)
    await rig.post('resume')
    const before = { ...rig.footprint(), jobs: [] }
    const { body } = await rig.get('report')
    expect(body).toMatchObject({
      since: '2027-01-05T09:00:00.000Z',
      actions: [{ actor: 'api:write', action: 'resume' }],
    })
    expect(JSON.stringify(body.secrets)).toContain('default/secret/tracker-token')
    expect(rig.footprint()).toEqual(before)
    for (const since of ['40d', '2027-01-01', '2027-01-01T09:00:00%2B02:00', '999999d'])
      expect(JSON.stringify((await rig.get(`report?since=${since}`)).body.actions)).toContain('long ago')
  })

  it.each([
    ['markdown', 'text/markdown', 'md'],
    ['csv', 'text/csv', 'csv'],
    ['json', 'application/json', 'json'],
  ])('is the same %s file from the API and the dashboard', async (format, type, extension) => {
    const rig = await createRig()
    const browser = visitor(rig.app)
    await browser.submit('/sign-in', { token: READ })
    const query = `since=2027-01-01&format=${format}`
    const replies = [await download(rig, query), await browser.open(`/report?${query}&bundle=`)]
    for (const { headers } of replies) {
      expect(Object.fromEntries(headers)).toMatchObject({
        'content-type': `${type}; charset=utf-8`,
        'content-disposition': `attachment; filename="driftwarden-audit-2027-01-01-to-2027-01-04.${extension}"`,
        'cache-control': 'no-store',
      })
    }
    const [first, second] = await Promise.all(replies.map((reply) => reply.text()))
    expect([first, first]).toEqual([second, expect.stringContaining('tracker-token')])
  })

  it('is not for an anonymous caller', async () => {
    const rig = await createRig({ project: '' })
    expect((await rig.get('report', null)).status).toBe(401)
    expect((await rig.app.request('/report')).headers.get('location')).toBe('/sign-in?back=%2Fhistory')
  })

  it.each([
    ['since=yesterday', 400, 'a duration such as 30d'],
    ['since=2027-02-30', 400, 'a duration such as 30d'],
    ['snice=1d', 400, 'snice'],
    ['format=pdf', 400, 'markdown'],
    ['since=2030-01-01', 422, 'in the future'],
    ['bundle=defalt', 422, 'did you mean default?'],
  ])('refuses %s', async (query, status, detail) => {
    const { body } = await (await createRig({ project: '' })).get(`report?${query}`)
    expect(body).toMatchObject({ status, detail: expect.stringContaining(detail) })
  })

  it('names the command when it is too large for a reply', async () => {
    const rig = await createRig({ project: '' })
    await audit(rig.world.engine(), 'pause', 'prod', 'word '.repeat(800_000))
    expect((await rig.get('report')).body).toMatchObject({ status: 422, detail: expect.stringContaining('over 4 MB') })
  })
})
