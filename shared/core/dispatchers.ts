import { readFileSync } from 'node:fs'
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls'
import { Agent, type Dispatcher, EnvHttpProxyAgent, Pool } from 'undici'
import { SECOND } from './duration.ts'
import { UserError } from './errors.ts'
import { isLoopback, proxyVariable } from './http.ts'

const CONNECT_TIMEOUT = 10 * SECOND

export interface DispatcherOptions extends Pick<Agent.Options, 'connections' | 'headersTimeout' | 'bodyTimeout'> {
  /** PEM certificates to trust, beside those that the process trusts. */
  ca?: string
}

export type DispatcherFor = (url: URL) => Dispatcher

/**
 * Pools of connections that honour HTTPS_PROXY and NO_PROXY. Loopback is never sent to a proxy, where it would mean
 * the proxy's own machine. Import this lazily: undici is slow to load, and many commands send nothing.
 */
export function createDispatchers({ ca, ...limits }: DispatcherOptions): DispatcherFor {
  const options = { ...limits, connect: { timeout: CONNECT_TIMEOUT, ...(ca && { secureContext: trusting(ca) }) } }
  const direct = new Agent(options)
  let outward: Dispatcher | undefined
  return ({ hostname }) => {
    if (isLoopback(hostname)) return direct
    outward ??= new EnvHttpProxyAgent({
      ...options,
      httpProxy: '',
      httpsProxy: proxyUrl(),
      noProxy: process.env.no_proxy || process.env.NO_PROXY || '',
      // A request's own time limit does not end a tunnel that the proxy never answers.
      clientFactory: (origin, given) => new Pool(origin, { ...given, headersTimeout: CONNECT_TIMEOUT }),
    })
    return outward
  }
}

/** As curl reads it: `host:port` means http. The value is never quoted, since it may hold a password. */
function proxyUrl(): string {
  const value = proxyVariable()
  const url = value === '' || value.includes('://') ? value : `http://${value}`
  if (url === '' || (/^(https?|socks5):/i.test(url) && URL.canParse(url))) return url
  throw new UserError('HTTPS_PROXY is not the URL of a proxy: write one such as http://proxy.example.com:3128')
}

/** Node drops its own roots and NODE_EXTRA_CA_CERTS when it is given a `ca`, so both are given again. */
function trusting(ca: string): SecureContext {
  return createSecureContext({ ca: [...rootCertificates, ...extraCertificates(), ca] })
}

function extraCertificates(): string[] {
  const file = process.env.NODE_EXTRA_CA_CERTS
  try {
    return file ? [readFileSync(file, 'utf8')] : []
  } catch {
    // Node warned of this file when it started, and went on without it.
    return []
  }
}
