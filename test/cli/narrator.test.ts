import { PassThrough } from 'node:stream'
import { describe, expect, it } from 'vitest'
import { Narrator } from '../../cli/demo/narrator.ts'
import { run } from '../../cli/program.ts'
import { Session } from '../../cli/session.ts'
import { emptyProject } from './project.ts'

async function narrator() {
  const { dir } = await emptyProject()
  const [stdin, stdout, stderr] = [1, 2, 3].map(() => new PassThrough({ encoding: 'utf8' }))
  const host = { stdin, stdout, stderr, env: {}, cwd: dir, signal: new AbortController().signal, startedAt: new Date() }
  return { tell: new Narrator(new Session(host, () => ({}), run), dir), stdout }
}

describe('the tour', () => {
  it('stops at a claim that is false, and does not print it', async () => {
    const { tell, stdout } = await narrator()
    await tell.claim('It is applied.', () => true)
    await expect(tell.claim('It is healed.', () => false, 0)).rejects.toThrow('not so: It is healed.')
    expect(stdout.read().trim()).toBe('✓ It is applied.')
  })

  it('stops at a command that fails', async () => {
    const { tell } = await narrator()
    await expect(tell.command('scan')).rejects.toThrow('`scan` exited with 1')
  })
})
