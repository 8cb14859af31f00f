import { execFile, execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import { getRequestListener } from '@hono/node-server'
import { KEYS } from '../../sandbox/sandbox.ts'
import { ACCOUNT, awsEnvironment, REGION } from '../support/moto.ts'
import type { Deployed } from './deployed.ts'

export const TOPIC = `arn:aws:sns:${REGION}:${ACCOUNT}:drift`

/** What `driftwarden.yaml` names. */
export const CONFIG_SECRETS = {
  'claude-key': KEYS.claude,
  'claude-webhook': KEYS.claudeWebhook,
  'halos-key': KEYS.halosToken,
  'ops-key': `whsec_${btoa('canary-key-that-signs-alerts')}`,
  'api-read': 'canary-token-that-reads-0123456789abcdef',
  'api-write': 'canary-token-that-writes-0123456789abcdef',
}

export const config = (url: string, halosUrl: string) => `
targets:
  prod: { platform: claude, endpoint: "${url}", token: { secret: claude-key }, webhook_key: { secret: claude-webhook } }
  fleet: { platform: halos, endpoint: "${halosUrl}", ca: { file: ca.pem }, token: { secret: halos-key } }
alerts:
  ops: { type: webhook, url: "${url}/sink/ops", key: { secret: ops-key }, min_severity: info }
  topic: { type: sns, topic_arn: "${TOPIC}" }
http: { read_token: { secret: api-read }, write_token: { secret: api-write } }
`

export const agent = (name: string, mode: string) => `
kind: claude.agent
name: ${name}
policy: { mode: ${mode} }
spec: { model: claude-opus-4-7, system: As declared. }
---`

/** A credential that holds the secret of the same name. */
export const credential = (name: string) => `
kind: claude.credential
name: ${name}
spec:
  vault_id: { ref: team }
  auth: { type: static_bearer, mcp_server_url: "https://${name}.example.com/mcp", token: { secret: ${name} } }
---`

export const DECLARED = `${agent('support', 'manual')}${agent('triage', 'auto')}
kind: claude.vault
name: team
---${credential('issued')}
kind: secret
name: issued
spec: { issuer: { type: random }, every: 30d, overlap: 1h }
---${credential('supplied')}
kind: halos.token
name: dashboard
spec: { role: viewer, ttl: 2160h }
---`

/** Serves over TLS on loopback, with a certificate that it leaves in `dir` as ca.pem. */
export async function behindPrivateCa(serve: typeof fetch, dir: string) {
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=halos'
  const files = '-addext subjectAltName=IP:127.0.0.1 -keyout ca.key -out ca.pem'
  execFileSync('openssl', `${request} ${files}`.split(' '), { cwd: dir, stdio: 'pipe' })
  const [key, cert] = ['ca.key', 'ca.pem'].map((name) => readFileSync(join(dir, name)))
  const listener = getRequestListener(
    ({ url, method, headers, body }) => serve(url, { method, headers, body, duplex: 'half' }),
    { overrideGlobalObjects: false },
  )
  const server = createServer({ key, cert }, listener).listen(0, '127.0.0.1')
  await once(server, 'listening')
  return { url: `https://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() }
}

/** Runs the built command line, whose AWS calls are recorded under `caller`. */
export function runCli(aws: Deployed, args: string[], { caller = 'admin', input = '', env = {} } = {}) {
  return new Promise<{ code: number; output: string }>((resolve) => {
    const child = execFile(
      process.execPath,
      [join(aws.dist, 'cli/main.js'), ...args],
      { env: { ...awsEnvironment(aws.recorder.endpoint, caller), ...env } },
      (error, stdout, stderr) => resolve({ code: Number(error?.code ?? 0), output: stdout + stderr }),
    )
    child.stdin?.end(input)
  })
}
