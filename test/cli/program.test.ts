import { describe, expect, it } from 'vitest'
import { COMMANDS } from '../../cli/commands.ts'
import { runCli } from '../support/cli.ts'
import { AGENT, agent, appliedProject, createProject, emptyProject, RANDOM, VAULT } from './project.ts'

const NAMES = Object.values(COMMANDS).flatMap(Object.keys)

describe('help', () => {
  it.each([...NAMES, 'secret set', 'secret list'])('of %s has an example of it', async (name) => {
    const { code, stdout } = await runCli([...name.split(' '), '--help'])
    expect(code).toBe(0)
    expect(stdout.split('Examples:')[1]).toMatch(new RegExp(`driftwarden (-C \\S+ )?${name}`))
  })

  it.each([[[]], [['--help']], [['help']]])('lists every command, given %j', async (argv) => {
    const { code, stdout } = await runCli(argv)
    expect(code).toBe(0)
    expect(NAMES.filter((name) => !stdout.includes(`\n  ${name} `))).toEqual([])
  })
})

describe('errors', () => {
  it.each([
    [['scna'], /unknown command 'scna' \(did you mean scan\?\)/],
    [['scan', '--ful'], /did you mean --full\?.*driftwarden scan --help/],
    [['rotate'], /say which secret to rotate, or add --due/],
    [['secret'], /name a command.*driftwarden secret --help/],
    [['revoke', 'key'], /--reason/],
    [['revoke', 'key', '--reason', ' '], /cannot be empty/],
    [['import'], /give one --target, or --terraform/],
    [['serve', '--port', '80x'], /whole number from 0 to 65535/],
    [['serve', '--interval', '5'], /with its unit/],
    [['serve', '--interval', '0s'], /from 1s to 1d/],
    [['scan'], /driftwarden.yaml: not found: run `driftwarden init`/],
    [['-C', 'nowhere', 'scan'], /there is no folder .*nowhere/],
    [['scan', '--stack', ''], /--stack is empty/],
    [['redrive'], /add --stack NAME/],
    [['migrate'], /add --stack NAME/],
    [['pause', '--bundle', 'team'], /leave out --bundle/],
  ])('%j says what to do, on one line and as JSON, and leaves nothing behind', async (argv, message) => {
    const project = await emptyProject()
    const { code, stdout, stderr } = await project.run(...argv, '--json')
    expect(code).toBe(1)
    expect(stderr).toMatch(/^error: [^\n]+\n$/)
    expect(stderr).toMatch(message)
    expect(JSON.parse(stdout).error.message).toMatch(message)
    expect(await project.files()).toEqual({})
  })

  it.each(['validate', 'plan', 'apply', 'push'])('%s gives every problem with its file and line', async (name) => {
    const project = await createProject([agent({ descripton: 'x' }), { kind: 'claude.vautl', name: 'team' }])
    const { code, error } = await project.json(name)
    expect(code).toBe(1)
    expect(error.problems).toEqual([
      { file: 'declared/main.yaml', line: 8, message: expect.stringContaining('did you mean description') },
      { file: 'declared/main.yaml', line: 10, message: expect.stringContaining('claude.vault') },
    ])
  })
})

describe('output', () => {
  it('takes global flags before or after the command', async () => {
    const { dir } = await createProject([agent()])
    const before = await runCli(['-C', dir, '--json', '--bundle', 'default', 'validate'])
    expect(JSON.parse(before.stdout)).toEqual({ valid: true, bundles: 1, resources: 1, secrets: 0 })
    expect(await runCli(['validate', '--bundle', 'default', '--json', '-C', dir])).toEqual(before)
  })

  it('is one JSON document for every command, with nothing on stderr and no secret value', async () => {
    const project = await appliedProject([agent(), ...VAULT, RANDOM])
    const lines = ['init', 'validate', 'doctor', 'plan', 'push', 'apply', 'apply --yes', 'scan', 'status', 'outputs']
    lines.push('history', 'get', 'get me', 'secret list', 'rotate --due', 'rotate tracker-token', 'pause', 'resume')
    lines.push(
      'rollback tracker-token',
      `accept ${AGENT}`,
      'import --target prod',
      'silence prod --until 1h --reason x',
    )
    for (const line of lines) {
      const { code, stdout, stderr } = await project.run(...line.split(' '), '--json')
      expect({ line, code, stderr, json: typeof JSON.parse(stdout) }).toEqual({
        line,
        code: 0,
        stderr: '',
        json: 'object',
      })
      expect(stdout).not.toContain(project.delivered())
    }
  })

  it('has colour and progress at a terminal alone, and no colour under NO_COLOR', async () => {
    const project = await createProject([agent()])
    const plan = (env = {}, terminal = true) =>
      project.start(['plan'], { terminal, env: { ...project.env, ...env } }).ended
    expect(await plan()).toMatchObject({
      stdout: expect.stringContaining('\u001b[32m'),
      stderr: expect.stringContaining('Comparing'),
    })
    expect((await plan({ NO_COLOR: '1' })).stdout).not.toContain('\u001b')
    expect(await plan({}, false)).toMatchObject({ stdout: expect.not.stringContaining('\u001b'), stderr: '' })
  })

  it('logs only with --verbose, as JSON on stderr', async () => {
    const project = await appliedProject([agent()])
    const { stderr } = await project.run('scan', '--verbose')
    const logs = stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
    expect(logs).toContainEqual(expect.objectContaining({ level: 'info', msg: 'scanned', target: 'prod' }))
  })

  it('records nothing for a command that only reads', async () => {
    const project = await createProject([agent(), ...VAULT, RANDOM])
    const lookAround = async () => {
      const before = await project.files()
      project.sandbox.requests.length = 0
      for (const line of [
        'validate',
        'doctor',
        'plan',
        'apply',
        'push',
        'status',
        'outputs',
        'history',
        'secret list',
        'get me',
      ]) {
        await project.run(...line.split(' '))
      }
      expect(await project.files()).toEqual(before)
      expect(project.sandbox.requests.filter(({ method }) => method !== 'GET')).toEqual([])
    }
    await lookAround()
    await project.run('apply', '--yes')
    await project.tamper()
    await lookAround()
  })
})
