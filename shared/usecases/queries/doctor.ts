import { secretCommand } from '../../core/address.ts'
import type { Config, DeclaredSecret, DesiredState, Target } from '../../core/desired-state.ts'
import { formatProblem, InvalidFiles, UserError } from '../../core/errors.ts'
import { discoverProvider } from '../../core/oidc.ts'
import { once } from '../../core/once.ts'
import { inParallel } from '../../core/parallel.ts'
import type { CredentialRef } from '../../core/placeholder.ts'
import { plural, someOf } from '../../core/text.ts'
import { suggest } from '../../declared/nearest.ts'
import { withIssuers } from '../../engine/connect.ts'
import { credential } from '../../engine/credentials.ts'
import {
  assertBundleExists,
  assertNotMigrated,
  type Engine,
  readSecretRecords,
  targetsOf,
} from '../../engine/engine.ts'
import { handlesOf, recordOf, type SecretRecords } from '../../ledger/secret-record.ts'
import { checkAlert } from './check-alert.ts'
import { checkTarget } from './check-target.ts'
import { type Outputs, outputs } from './outputs.ts'

export interface Check {
  name: string
  ok: boolean
  detail: string
}

export interface DoctorOptions {
  bundle?: string
  /** Send a test finding, and its resolution, to this alert or to every one. */
  testAlert?: string | true
}

/** It resolves to what it found, or throws the reason that it failed. */
type Probe = [name: string, probe: () => Promise<string>]

type Known = [SecretRecords, Outputs]

/** Records nothing, and sends nothing unless asked to. One check that fails does not stop the others. */
export async function doctor(engine: Engine, { bundle, testAlert }: DoctorOptions = {}): Promise<Check[]> {
  const desired = await engine.declared.load().catch((error: unknown) => {
    if (error instanceof InvalidFiles) return error
    throw error
  })
  if (desired instanceof InvalidFiles) {
    return [{ name: 'declarations', ok: false, detail: someOf(desired.problems.map(formatProblem)) }]
  }
  const { config } = desired
  assertBundleExists(config, bundle)
  if (typeof testAlert === 'string' && !config.alerts.has(testAlert)) {
    throw new UserError(`there is no alert ${testAlert}: ${suggest(testAlert, [...config.alerts.keys()])}`)
  }
  const targets = targetsOf(config, bundle)
  const secrets = [...desired.secrets.values()].filter((secret) => secret.bundle === (bundle ?? secret.bundle))

  const known = once((): Promise<Known> => Promise.all([readSecretRecords(engine, desired), outputs(engine)]))
  const probes: Probe[] = [
    ['declarations', async () => checkDeclarations(desired, bundle)],
    ['ledger', () => checkLedger(engine)],
    ...targets.map((target): Probe => [`target ${target.name}`, () => checkTarget(engine, desired, target)]),
    ...inboundKeys(config, targets).map(([name, key]): Probe => [name, () => checkKey(engine, key)]),
    ...signInProbes(engine, config),
    ...secrets.map((secret): Probe => [secret.address, () => checkSecret(engine, secret, known)]),
    ...(await Promise.all(secrets.map((secret) => issuerProbes(engine, desired, secret, known)))).flat(),
    ...[...config.alerts.values()].map(
      (alert): Probe => [
        `alert ${alert.name}`,
        () => checkAlert(engine, alert, testAlert === true || testAlert === alert.name),
      ],
    ),
  ]
  return inParallel(probes, ([name, probe]) =>
    probe().then(
      (detail) => ({ name, ok: true, detail }),
      (error: unknown) => ({ name, ok: false, detail: engine.redactor.explain(error) }),
    ),
  )
}

function checkDeclarations({ broken, configProblems, resources }: DesiredState, bundle: string | undefined): string {
  const ofBundles = [...broken].flatMap(([name, problems]) => (name === (bundle ?? name) ? problems : []))
  const problems = [...configProblems, ...ofBundles].map(formatProblem)
  if (problems.length > 0) throw new UserError(`${someOf(problems, 1)}. Run \`driftwarden validate\``)
  return plural([...resources.values()].filter((one) => one.bundle === (bundle ?? one.bundle)).length, 'resource')
}

async function checkLedger(engine: Engine): Promise<string> {
  await assertNotMigrated(engine)
  return `${plural((await engine.ledger.readAllOrThrow()).size, 'page')} read`
}

/** What callers of the service are checked against. Other credentials are tried by their target or alert. */
function inboundKeys({ http }: Config, targets: readonly Target[]): [string, CredentialRef][] {
  const keys: [string, CredentialRef | undefined][] = [
    ...targets.map(({ name, webhookKey }): [string, CredentialRef | undefined] => [
      `webhook key of ${name}`,
      webhookKey,
    ]),
    ['webhook key for scans', http.webhookKey],
    ['read token', http.readToken],
    ['write token', http.writeToken],
    ...http.tokens.map(({ name, token }): [string, CredentialRef] => [`API token ${name}`, token]),
    ['client secret for sign-in', http.oidc?.client_secret],
  ]
  return keys.flatMap(([name, key]) => (key ? [[name, key]] : []))
}

/** Only a real sign-in can try the client's id, secret and redirect URI. */
function signInProbes(engine: Engine, { http: { oidc } }: Config): Probe[] {
  if (!oidc) return []
  return [
    [
      'identity provider',
      () => discoverProvider(oidc, engine.fetchTrusting(oidc.ca)).then(() => `${oidc.issuer} answers`),
    ],
  ]
}

async function checkKey(engine: Engine, key: CredentialRef): Promise<string> {
  await credential(engine, 'http', key)
  return 'has a value'
}

/** One for an issuer that can try its credential without issuing. A minted token's is tried by its target. */
async function issuerProbes(
  engine: Engine,
  desired: DesiredState,
  secret: DeclaredSecret,
  known: () => Promise<Known>,
): Promise<Probe[]> {
  const { origin, owner, address } = secret
  const { check } = origin && !owner ? await withIssuers(engine, desired).issuerFor(origin, address) : {}
  if (!check) return []
  return [[`issuer of ${address}`, async () => check(handlesOf(recordOf((await known())[0], secret)))]]
}

async function checkSecret(engine: Engine, secret: DeclaredSecret, known: () => Promise<Known>): Promise<string> {
  const advice = `run ${secretCommand('secret set', secret.address)}`
  if (await engine.secrets.current(secret.location)) return 'has a value'
  const [records, { resources }] = await known()
  if (recordOf(records, secret)?.current) {
    throw new UserError(`its value is gone from ${engine.secrets.describe(secret.location)}: restore it, or ${advice}`)
  }
  if (secret.origin) return 'has no value yet: `driftwarden apply` issues the first'
  const consumers = resources.filter(({ secrets }) => secrets.includes(secret.address))
  // As it is after an import.
  if (consumers.length > 0 && consumers.every(({ id }) => id)) return 'has no value, so its consumers keep their own'
  throw new UserError(`it has no value: ${advice}`)
}
