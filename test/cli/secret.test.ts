import { describe, expect, it } from 'vitest'
import { appliedProject, createProject, RANDOM, TOKEN, VAULT } from './project.ts'

describe('secret set', () => {
  it.each([
    ['a newline', 'pässword\n', 'pässword'],
    ['a CRLF and a byte order mark', '\ufeffpässword\r\n', 'pässword'],
    ['one newline of two, and no spaces', ' two\nlines \n\n', ' two\nlines \n'],
    ['the wrapping of a value at the limit', `\ufeff${'x'.repeat(65_536)}\r\n`, 'x'.repeat(65_536)],
  ])('drops %s', async (_what, input, value) => {
    const project = await createProject([])
    expect((await project.setSecret('key', input)).code).toBe(0)
    expect(await project.secret('key')).toBe(value)
  })

  it.each([
    ['nothing', '', /empty/],
    ['a blank line', ' \r\n', /empty/],
    ['the first line of a pasted key', '-----BEGIN PRIVATE KEY-----', /only the first line/],
    ['Latin-1', Buffer.from('pässword', 'latin1'), /not UTF-8/],
    ['UTF-16', Buffer.from('password', 'utf16le'), /not UTF-8/],
    ['a byte too many', `${'ä'.repeat(32_768)}x`, /over 64 KiB/],
  ])('refuses %s', async (_what, input, message) => {
    const project = await createProject([])
    expect(await project.setSecret('key', input)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) })
    expect(await project.secret('key')).toBeUndefined()
  })

  it.each([[['key', 'hunter2']], [['key=hunter2']], [['key', '--value=hunter2']]])(
    'refuses %j without repeating it',
    async (args) => {
      const project = await createProject([])
      const { code, stdout, stderr } = await project.run('secret', 'set', ...args, '--json')
      expect([code, stderr]).toEqual([1, expect.stringContaining('never taken as an argument')])
      expect(stdout + stderr).not.toContain('hunter2')
    },
  )

  it.each(['tracker-token', 'unused'])('stores a value of %s that ends in a space, and warns of it', async (name) => {
    const project = await createProject(VAULT)
    const { code, stdout, stderr } = await project.setSecret(name, 'hunter2 \n', '--json')
    expect([code, await project.secret(name)]).toEqual([0, 'hunter2 '])
    expect(stderr).toMatch(new RegExp(`warning: ${name}: .* ends in white space`))
    expect(JSON.parse(stdout).warnings).toHaveLength(1)
    expect(stdout + stderr).not.toContain('hunter2')
  })

  it('hides what is typed at a terminal', async () => {
    const project = await createProject(VAULT)
    const cli = project.start(['secret', 'set', 'tracker-token'], { terminal: true })
    await cli.shows(/The value of tracker-token/)
    cli.type('hunter2\r')
    const { stdout, stderr } = await cli.ended
    expect(await project.secret('tracker-token')).toBe('hunter2')
    expect(stdout + stderr).not.toContain('hunter2')
  })

  it('delivers the value, and shows a consumer that is behind', async () => {
    const project = await createProject(VAULT)
    await project.setSecret('tracker-token', 'first-value')
    await project.run('apply', '--yes')
    expect((await project.setSecret('tracker-token', 'second-value')).code).toBe(0)
    expect(project.delivered()).toBe('second-value')

    project.sandbox.fault({ method: 'POST', path: /credentials/, echoBody: true })
    const { code, stdout, stderr } = await project.setSecret('tracker-token', 'third-value')
    expect(code).toBe(1)
    expect(stdout + stderr).not.toContain('third-value')
    expect((await project.run('secret', 'list')).stdout).toMatch(/credential\/tracker +auth.token .* behind/)
  })
})

describe('rotation', () => {
  it('rotates, rolls back and revokes', async () => {
    const project = await appliedProject([...VAULT, RANDOM])
    const first = project.delivered()
    expect((await project.run('rotate', 'tracker-token')).code).toBe(0)
    expect(project.delivered()).not.toBe(first)
    expect((await project.run('rollback', 'tracker-token')).code).toBe(0)
    expect(project.delivered()).toBe(first)
    expect(await project.run('revoke', 'tracker-token', '--reason', 'in a ticket')).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('Revoke it wherever it is accepted'),
    })
    expect(project.delivered()).not.toBe(first)
    expect(await project.run('rotate', '--due')).toMatchObject({ code: 0, stdout: 'Nothing is due.\n' })
  })

  it('says that nothing was replaced where there is no issuer', async () => {
    const project = await createProject(VAULT)
    await project.setSecret('tracker-token', 'only-value')
    await project.run('apply', '--yes')
    expect(await project.run('rotate', 'tracker-token')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('nothing was replaced'),
    })
  })

  it.each([
    ['y', 2],
    ['n', 1],
  ])('shows the role and asks at a terminal before it mints: %s', async (keys, tokens) => {
    const project = await appliedProject([TOKEN])
    const cli = project.start(['rotate', 'dashboard'], { terminal: true })
    await cli.shows(/Mint 1 token/)
    expect(cli.text.stdout).toContain('operator')
    cli.type(keys)
    await cli.ended
    expect(project.sandbox.halos.tokens()).toHaveLength(tokens)
  })

  it('exits 2 without a session, and 1 when the issuer refuses', async () => {
    const project = await appliedProject([TOKEN])
    const signedOut = { env: { ...project.env, HALO_SESSION: undefined } }
    expect((await project.start(['rotate', 'dashboard'], signedOut).ended).code).toBe(2)
    project.sandbox.fault({ method: 'POST', path: /^\/api\/v1\//, status: 403 })
    expect((await project.run('rotate', 'dashboard')).code).toBe(1)
  })
})

it('takes an expiry, and withdraws a leaked value only when that is confirmed', async () => {
  const project = await createProject(VAULT)
  await project.setSecret('tracker-token', 'hunter2', '--expires', '2999-01-31')
  await project.run('apply', '--yes')
  expect((await project.json('secret', 'list')).secrets).toMatchObject([{ expiresAt: '2999-01-31T00:00:00.000Z' }])

  const withdraw = ['revoke', 'tracker-token', '--reason', 'leaked', '--withdraw']
  expect(await project.run(...withdraw)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/stop working\s+prod\/claude.credential\/tracker/),
    stderr: expect.stringContaining('add --yes'),
  })
  expect(project.delivered()).toBe('hunter2')
  expect(await project.json(...withdraw, '--yes')).toMatchObject({ code: 2, withdrawn: true })
  expect(project.delivered()).toMatch(/^withdrawn-/)
})
