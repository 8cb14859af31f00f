import { describe, expect, it } from 'vitest'
import { direct, kindOf, model, say, skillFolder } from './direct.ts'

const agent = kindOf('agent')
const deployment = kindOf('deployment')
const missing = (text) => ({ type: 'missing', message: expect.stringContaining(text) })
const pathsOf = (requests) => requests.map(({ path }) => path)
const usingFile = (file_id) => ({ initial_events: [say('Go')], resources: [{ type: 'file', file_id }] })

describe.each([
  ['a full look', true],
  ['a look at one resource', false],
])('%s', (_, full) => {
  it('finds each skill that does not exist', async () => {
    const { create, look } = await direct()
    const { id } = await create('skill', { content: { dir: 'x' } }, skillFolder())
    const skills = [
      ...['xlsx', 'xslx'].map((skill_id) => ({ type: 'anthropic', skill_id })),
      ...[id, 'skill_gone', '(the id of prod/claude.skill/new)'].map((skill_id) => ({ type: 'custom', skill_id })),
    ]
    expect(await agent.check(look({ full }), { model, skills })).toEqual([missing('xslx'), missing('skill_gone')])
  })

  it('finds each file that does not exist, wherever it is named', async () => {
    const { sandbox, look } = await direct()
    const file = (file_id) => ({ type: 'file', file_id })
    const spec = {
      resources: [file(sandbox.claude.addFile('a').id), file('file_mounted')],
      initial_events: [
        { type: 'user.define_outcome', rubric: file('file_rubric') },
        {
          type: 'user.message',
          content: ['image', 'document'].map((type) => ({ type, source: file(`file_${type}`) })),
        },
      ],
    }
    expect(await deployment.check(look({ full }), spec)).toEqual(
      ['file_mounted', 'file_rubric', 'file_image', 'file_document'].map(missing),
    )
  })

  it('finds a file that has expired', async () => {
    const { call, look, time } = await direct()
    const form = new FormData()
    form.append('file', new File(['a'], 'a.txt'))
    form.append('expires_in_seconds', '3600')
    const { id, expires_at } = await call('POST', '/v1/files', form)
    expect(await deployment.check(look({ full }), usingFile(id))).toEqual([])
    time.now = new Date(expires_at)
    expect(await deployment.check(look({ full }), usingFile(id))).toEqual([missing('has expired')])
  })

  it('concludes nothing from a read that failed', async () => {
    const { sandbox, look } = await direct()
    sandbox.fault({ maintenancePage: true })
    await expect(deployment.check(look({ full }), usingFile('file_1'))).rejects.toThrow('not with the JSON expected')
  })

  it('asks nothing where no skill or file is named', async () => {
    const { look, sent } = await direct()
    await agent.check(look({ full }), agent.normalise({ model }, 'a'))
    await deployment.check(look({ full }), { initial_events: [say('Go')] })
    expect(sent()).toEqual([])
  })

  it.each([0, 1000])('goes by the latest run of each deployment, with %i runs of another since', async (busy) => {
    const { sandbox, call, create, deployable, look, sent } = await direct()
    const spec = { ...(await deployable()), schedule: { type: 'cron', expression: '0 0 * * *', timezone: 'UTC' } }
    const { fire, failRun } = sandbox.claude
    const runNow = (id) => call('POST', `/v1/deployments/${id}/run`)
    const histories = [[], [fire, failRun], [failRun, fire], [failRun, runNow], Array(busy).fill(fire)]
    const lives = []
    for (const history of histories) {
      const { id } = await create('deployment', spec)
      for (const run of history) await run(id)
      lives.push(await deployment.get(look(), id))
    }
    sent()

    const reader = look({ full })
    const notes = await Promise.all(lives.map((live) => deployment.check(reader, spec, { live, bound: true })))
    const unhealthy = { type: 'unhealthy', message: expect.stringContaining('session_rate_limited_error') }
    expect(notes).toEqual([[], [unhealthy], [], [], []])
    expect(sent().filter(({ query }) => query.deployment_id)).toHaveLength(full ? 0 : lives.length)
  })
})

it('shares one list of skills and one of files between all the checks of a full look', async () => {
  const { sandbox, look, sent } = await direct()
  const reader = look()
  for (const skill_id of ['xlsx', 'pdf', 'docx']) {
    await agent.check(reader, { model, skills: [{ type: 'anthropic', skill_id }] })
  }
  for (const { id } of ['a', 'b', 'c'].map(sandbox.claude.addFile)) await deployment.check(reader, usingFile(id))
  expect(pathsOf(sent())).toEqual(['/v1/skills', '/v1/files'])
})

it('does not take a list that lags for a missing file', async () => {
  const { sandbox, look } = await direct()
  const { id } = sandbox.claude.addFile('a')
  sandbox.fault({ path: '/v1/files', stale: true })
  expect(await deployment.check(look(), usingFile(id))).toEqual([])
})
