import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { freePort, serverHome } from './process.ts'

export const BOT = { user: 'bot', password: 'password-of-this-test' }

export type Gitea = Awaited<ReturnType<typeof startGitea>>

/** A real Gitea on loopback, with one user. */
export async function startGitea() {
  const home = serverHome({ unprivileged: true })
  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  const settings = {
    server: ['HTTP_ADDR=127.0.0.1', `HTTP_PORT=${port}`, 'DISABLE_SSH=true', 'OFFLINE_MODE=true'],
    database: ['DB_TYPE=sqlite3', 'SQLITE_JOURNAL_MODE=WAL', 'SQLITE_TIMEOUT=30000'],
    security: ['INSTALL_LOCK=true', 'PASSWORD_HASH_ALGO=pbkdf2_v1'],
    // Otherwise it spends its first seconds on making an RSA key.
    oauth2: ['ENABLED=false'],
    'cron.update_checker': ['ENABLED=false'],
    log: ['LEVEL=Warn'],
  }
  const lines = Object.entries(settings).flatMap(([section, keys]) => [`[${section}]`, ...keys])
  const config = join(home.dir, 'app.ini')
  writeFileSync(config, lines.join('\n'))
  home.give(config)
  const flags = ['--config', config, '--work-path', home.dir]
  const stop = await home.serve('gitea', [...flags, 'web'], async () => (await fetch(`${url}/api/healthz`)).ok)
  const account = ['--username', BOT.user, '--password', BOT.password, '--email', 'bot@example.com']
  await home.run('gitea', [...flags, 'admin', 'user', 'create', ...account, '--must-change-password=false'])

  return {
    url,
    stop,
    /** The names of the user's tokens. */
    async tokens() {
      const headers = { authorization: `Basic ${btoa(`${BOT.user}:${BOT.password}`)}` }
      const tokens = await (await fetch(`${url}/api/v1/users/${BOT.user}/tokens`, { headers })).json()
      return tokens.map(({ name }) => name)
    },
    /** Throws unless Gitea answers with a success. */
    async use(token: string, path = '/user') {
      const response = await fetch(`${url}/api/v1${path}`, { headers: { authorization: `Bearer ${token}` } })
      const text = await response.text()
      if (!response.ok) throw new Error(`Gitea answered ${response.status}: ${text}`)
    },
  }
}
