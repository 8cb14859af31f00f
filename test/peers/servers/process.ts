import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { chownSync, existsSync, mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir, userInfo } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { promisify } from 'node:util'

const INSTALL = 'micromamba create -y -p ./.peers -c conda-forge gitea=1.25 vault=2.0 postgresql=18 seaweedfs=4.18'
const NOBODY = { uid: 65534, gid: 65534 }

export function program(name: string, install = INSTALL): string {
  const path = resolve(import.meta.dirname, '../../../.peers/bin', name)
  if (existsSync(path)) return path
  throw new Error(`${name} is not in .peers/bin. Install it with:\n\n  ${install}\n`)
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

/** A temporary folder, and the means to run a server's programs in it with none of our environment. */
export function serverHome({ unprivileged = false, stopSignal = 'SIGINT' } = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'driftwarden-peer-'))
  // PostgreSQL and Gitea refuse to run as root.
  const user = unprivileged && process.getuid() === 0 ? NOBODY : undefined
  if (user) chownSync(dir, user.uid, user.gid)
  const env = { PATH: '/usr/bin:/bin', HOME: dir, USER: user ? 'nobody' : userInfo().username }
  const options = { ...user, cwd: dir, env }

  return {
    dir,
    /** Lets the server change a file that the test wrote. */
    give: (path: string) => user && chownSync(path, user.uid, user.gid),
    run: (name: string, args: string[]) => promisify(execFile)(program(name), args, options),

    /** Resolves once `isReady` does. It gives the function that stops the server and removes its folder. */
    async serve(name: string, args: string[], isReady: () => Promise<unknown>, moreEnv = {}) {
      const child = spawn(program(name), args, { ...options, env: { ...env, ...moreEnv } })
      const exited = once(child, 'exit')
      let log = ''
      for (const stream of [child.stdout, child.stderr]) {
        stream.on('data', (chunk) => {
          log = (log + chunk).slice(-4000)
        })
      }
      async function stop() {
        child.kill(stopSignal)
        await exited
        rmSync(dir, { recursive: true, force: true })
      }
      const giveUpAt = Date.now() + 100_000
      while (!(await isReady().catch(() => false))) {
        if (child.exitCode !== null || Date.now() > giveUpAt) {
          await stop()
          throw new Error(`${name} did not start:\n${log}`)
        }
        await setTimeout(100)
      }
      return stop
    },
  }
}
