import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { freePort, serverHome } from './process.ts'
import type { Vault } from './vault.ts'

const ADMIN = { username: 'postgres', password: 'password-of-this-test' }

export type Postgres = Awaited<ReturnType<typeof startPostgres>>

/** A real PostgreSQL on loopback, which asks for passwords. */
export async function startPostgres() {
  const home = serverHome({ unprivileged: true })
  const port = String(await freePort())
  writeFileSync(join(home.dir, 'password'), ADMIN.password)
  await home.run('initdb', [
    '-D',
    'data',
    '-U',
    ADMIN.username,
    '-A',
    'scram-sha-256',
    '--pwfile=password',
    '--no-sync',
  ])

  /** Logs in afresh, and gives the rows. It throws if the login is refused. */
  async function query(sql: string, { username, password } = ADMIN) {
    const url = `postgresql://${username}:${encodeURIComponent(password)}@127.0.0.1:${port}/postgres?sslmode=disable`
    return (await home.run('psql', [url, '-XAtc', sql])).stdout.split('\n').filter(Boolean)
  }
  const flags = ['-D', 'data', '-h', '127.0.0.1', '-p', port, '-k', '', '-c', 'fsync=off']
  const stop = await home.serve('postgres', flags, () => query('select 1'))

  return {
    query,
    stop,
    /** The logins that Vault has made for a role, and that still exist. */
    logins: (role: string) => query(`select rolname from pg_roles where rolname like 'v-%-${role}-%'`),
    /** Has Vault make logins here, at database/creds/ROLE. */
    async mountIn(vault: Vault) {
      await vault.call('POST', 'sys/mounts/database', { type: 'database' })
      await vault.call('POST', 'database/config/main', {
        plugin_name: 'postgresql-database-plugin',
        connection_url: `postgresql://{{username}}:{{password}}@127.0.0.1:${port}/postgres?sslmode=disable`,
        allowed_roles: '*',
        ...ADMIN,
      })
    },
  }
}

/** Makes a role of that mount, or changes how long its logins last. Its name may have 8 characters. */
export function putDatabaseRole(vault: Vault, role: string, ttl: string) {
  const creation_statements = [`create role "{{name}}" login password '{{password}}'`]
  return vault.call('POST', `database/roles/${role}`, { db_name: 'main', creation_statements, default_ttl: ttl })
}

/** The policy that the manual gives for the `vault` issuer. */
export const policyFor = (role: string) => ({
  [`database/creds/${role}`]: ['read'],
  [`sys/leases/revoke/database/creds/${role}/*`]: ['update'],
  'sys/leases/lookup': ['update'],
})
