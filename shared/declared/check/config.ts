import type * as z from 'zod'
import { DEFAULT_BUNDLE_NAME } from '../../core/address.ts'
import type { Catalog } from '../../core/catalog.ts'
import { byName, type Fields, isFields, omit } from '../../core/data.ts'
import type { Alert, BundleGrant, Config, FileWarning, Target } from '../../core/desired-state.ts'
import { HOUR, toMilliseconds } from '../../core/duration.ts'
import type { Problem } from '../../core/errors.ts'
import { isRemote } from '../../core/external.ts'
import { DEFAULT_TIMEOUT_MS } from '../../core/http.ts'
import { type CredentialRef, credentialRef } from '../../core/placeholder.ts'
import type { PolicyLayer } from '../../core/policy.ts'
import { DEFAULT_POLICY, type Policy } from '../../core/policy.ts'
import { secretLocation } from '../../core/secret-location.ts'
import { type Entry, type Fault, inOrder, type Path, problemIn } from '../entry.ts'
import { suggest } from '../nearest.ts'
import { pathWarnings } from './ignore.ts'
import { layered } from './policy.ts'
import { ruleFaults, rulesOf } from './rules.ts'
import { alertKeys, type bundleKeys, type ConfigDocument, schemasOf, targetKeys } from './schemas.ts'
import { stateFaults, storeGrantFaults } from './state.ts'
import { faultsOf } from './validate.ts'

export const DEFAULT_BUNDLE = { name: DEFAULT_BUNDLE_NAME, path: 'declared' }
const DEFAULT_CONCURRENCY = 10

export type Grant = BundleGrant & z.infer<typeof bundleKeys>

/** The config, with what is needed to check bundles against it. */
export interface ProjectConfig {
  config: Config
  /** The document that it was made from. */
  entry: Entry
  grants: ReadonlyMap<string, Grant>
  /** The file's default. */
  policy: Policy
  /** About the config itself, once for each bundle that it bears on. */
  warnings: readonly FileWarning[]
}

export type CheckedConfig =
  { projectConfig: ProjectConfig; problems?: undefined } | { projectConfig?: undefined; problems: readonly Problem[] }

/** A stack takes no credential from its environment, which holds the function's own. */
export function checkConfig(entry: Entry, catalog: Catalog, { forStack = false } = {}): CheckedConfig {
  const schema = schemasOf(catalog).config
  const faults = [...faultsOf(entry, schema), ...unknownNames(entry.document)]
  if (faults.length === 0) {
    const document = entry.document as ConfigDocument
    faults.push(...unknownKinds(document, catalog), ...formatFaults(document), ...ruleFaults(document))
    faults.push(...stateFaults(document), ...storeGrantFaults(document))
    if (forStack && document.state)
      faults.push({ path: ['state'], message: 'a stack has its own bucket: take this out' })
  }
  if (faults.length === 0 && forStack) faults.push(...environmentFaults(entry.document))
  if (faults.length > 0) return { problems: inOrder(faults.map((fault) => problemIn(entry, fault))) }
  // Zod's copy would leave out a var named `__proto__`.
  const { bundles } = entry.document as ConfigDocument
  const document = { ...(schema.parse(entry.document) as ConfigDocument), bundles }
  const projectConfig = projectConfigOf(document, catalog)
  return { projectConfig: { ...projectConfig, warnings: warningsOf(entry, document, projectConfig.config), entry } }
}

/** The paths in each level's policy are held against the kinds of the targets that it reaches. */
function warningsOf(entry: Entry, document: ConfigDocument, { targets, bundles }: Config): FileWarning[] {
  const check = (holder: Path, layer: PolicyLayer | undefined, reached: Iterable<string>): Fault[] => {
    const kinds = new Set([...reached].flatMap((name) => targets.get(name)?.platform.kinds ?? []))
    return pathWarnings(layer, holder, [...kinds])
  }
  return [...bundles.values()].flatMap(({ name: bundle, targets: granted }) =>
    [
      ...check([], document.policy, targets.keys()),
      ...granted.flatMap((name) => check(['targets', name], document.targets?.[name]?.policy, [name])),
      ...check(['bundles', bundle], document.bundles?.[bundle]?.policy, granted),
    ].map((fault) => ({ ...problemIn(entry, fault), bundle })),
  )
}

function projectConfigOf(document: ConfigDocument, catalog: Catalog): Omit<ProjectConfig, 'entry' | 'warnings'> {
  const policy = layered(DEFAULT_POLICY, document.policy)
  const targets = Object.entries(document.targets ?? {}).flatMap(([name, keys]): Target[] => {
    const platform = catalog.platforms.get(keys.platform)
    if (!platform) return []
    const target = {
      name,
      platform,
      kinds: platform.kinds.filter((kind) => keys.kinds?.includes(kind.name) ?? true),
      settings: omit(keys, Object.keys(targetKeys.shape)),
      policy: layered(policy, keys.policy),
      writtenPolicy: { ...document.policy, ...keys.policy },
      webhookKey: keys.webhook_key,
      concurrency: keys.concurrency ?? DEFAULT_CONCURRENCY,
      requestsPerMinute: keys.requests_per_minute,
      timeoutMs: keys.timeout ? toMilliseconds(keys.timeout) : DEFAULT_TIMEOUT_MS,
      staleAfterMs: keys.stale_after ? toMilliseconds(keys.stale_after) : HOUR,
      ca: keys.ca,
    }
    return [target]
  })
  const alerts = Object.entries(document.alerts ?? {}).map(
    ([name, keys]): Alert => ({
      name,
      type: keys.type,
      settings: omit(keys, Object.keys(alertKeys.shape)),
      minSeverity: keys.min_severity ?? 'low',
      types: keys.types,
      targets: keys.targets,
      bundles: keys.bundles,
    }),
  )
  const vaultServers = Object.entries(document.vault_servers ?? {}).map(([name, keys]) => ({ name, ...keys }))
  const bundles: NonNullable<ConfigDocument['bundles']> = document.bundles ?? {
    [DEFAULT_BUNDLE.name]: {
      path: DEFAULT_BUNDLE.path,
      targets: targets.map(({ name }) => name),
      secrets: ['*'],
      vault_servers: vaultServers.map(({ name }) => name),
      iam_users: document.iam_users,
    },
  }
  const grants = byName(Object.entries(bundles).map(([name, keys]): Grant => grantOf(name, keys)))
  const { url, oidc, read_token: readToken, write_token: writeToken, webhook_key: webhookKey } = document.http ?? {}
  const tokens = Object.entries(document.http?.tokens ?? {}).map(([name, keys]) => ({ name, ...keys }))
  const settingsOf = ({ settings }: Target | Alert): Fields => settings
  const config: Config = {
    stack: document.stack,
    targets: byName(targets),
    alerts: byName(alerts),
    vaultServers: byName(vaultServers),
    bundles: grants,
    rules: rulesOf(document),
    http: { url, readToken, writeToken, tokens, oidc, webhookKey },
    secrets: [
      ...secretsIn('targets', [...targets.map(settingsOf), ...vaultServers]),
      ...secretsIn('alerts', alerts.map(settingsOf)),
      ...secretsIn('http', [document.http, ...targets.map((target) => target.webhookKey)]),
    ],
  }
  return { config, grants, policy }
}

/** An external bundle is only observed, since even a write of the same content would block its tool's next run. */
function grantOf(name: string, keys: z.infer<typeof bundleKeys>): Grant {
  const grant = { name, uses: [], limits: {}, ...keys }
  return keys.format ? { ...grant, limits: { mode: 'observe', prune: false, recreate: false } } : grant
}

function formatFaults({ bundles = {} }: ConfigDocument): Fault[] {
  return Object.entries(bundles).flatMap(([name, keys]) => {
    const fault = (key: string, message: string): Fault => ({ path: ['bundles', name, key], message })
    const { format, path, prefix, exclude } = keys
    if (isRemote(keys) && format !== 'terraform')
      return fault('path', 'only a state is read from S3: add format: terraform')
    if (isRemote(keys) && !/^s3:\/\/[\w.-]+\/.*[^/]$/.test(path)) return fault('path', 'write s3://BUCKET/KEY')
    if (prefix && !format) return fault('prefix', 'this is only for a bundle with a format: take it out')
    return exclude && format ? fault('exclude', `${format} says what the bundle holds: take this out`) : []
  })
}

/** It takes a document of any shape, so that these faults are told together with the schema's. */
function unknownNames(document: unknown): Fault[] {
  const section = (name: string): Fields => (isFields(document) && isFields(document[name]) ? document[name] : {})
  const bundles = Object.keys(section('bundles'))
  const known = {
    target: Object.keys(section('targets')),
    bundle: bundles.length ? bundles : [DEFAULT_BUNDLE.name],
    'Vault server': Object.keys(section('vault_servers')),
    'IAM user': isFields(document) && Array.isArray(document.iam_users) ? document.iam_users.map(String) : [],
  }
  const lists = [
    ['alerts', 'targets', 'target'],
    ['alerts', 'bundles', 'bundle'],
    ['bundles', 'targets', 'target'],
    ['bundles', 'uses', 'bundle'],
    ['bundles', 'vault_servers', 'Vault server'],
    ['bundles', 'iam_users', 'IAM user'],
  ] as const
  return lists.flatMap(([part, key, noun]) =>
    Object.entries(section(part)).flatMap(([owner, keys]) => {
      const names: unknown[] = isFields(keys) && Array.isArray(keys[key]) ? keys[key] : []
      return names.flatMap((name, index) =>
        typeof name !== 'string' || known[noun].includes(name)
          ? []
          : { path: [part, owner, key, index], message: `there is no ${noun} ${name}: ${suggest(name, known[noun])}` },
      )
    }),
  )
}

function unknownKinds({ policy, targets = {}, rules = {} }: ConfigDocument, catalog: Catalog): Fault[] {
  const unknown = (path: Path, name: string, known: string[]): Fault[] =>
    known.includes(name) ? [] : [{ path, message: `there is no kind ${name} here: ${suggest(name, known)}` }]
  const inPolicy = (path: Path, { unmanaged }: PolicyLayer = {}): Fault[] =>
    Object.keys(isFields(unmanaged) ? unmanaged : {}).flatMap((name) =>
      unknown([...path, 'policy', 'unmanaged', name], name, ['default', ...catalog.kinds.keys()]),
    )
  const ofTargets = Object.entries(targets).flatMap(([target, keys]) => {
    const known = catalog.platforms.get(keys.platform)?.kinds.map(({ name }) => name) ?? []
    const listed = (keys.kinds ?? []).flatMap((name, index) =>
      unknown(['targets', target, 'kinds', index], name, known),
    )
    return [...listed, ...inPolicy(['targets', target], keys.policy)]
  })
  const ofRules = Object.entries(rules).flatMap(([rule, { kinds = [] }]) =>
    kinds.flatMap((name, index) => unknown(['rules', rule, 'kinds', index], name, [...catalog.kinds.keys()])),
  )
  return [...inPolicy([], policy), ...ofTargets, ...ofRules]
}

function environmentFaults(document: unknown): Fault[] {
  const message = '{ env } is for local runs: write { secret: NAME }, and store it with `driftwarden secret set NAME`'
  return credentialsIn(document)
    .filter(({ path, reference }) => 'env' in reference && path[0] !== 'bundles')
    .map(({ path }) => ({ path, message }))
}

function secretsIn(area: 'targets' | 'alerts' | 'http', settings: unknown): Config['secrets'] {
  const names = credentialsIn(settings).flatMap(({ reference }) => ('secret' in reference ? reference.secret : []))
  return [...new Set(names)].map((name) => ({ name, location: secretLocation({ config: area }, name) }))
}

function credentialsIn(value: unknown, path: Path = []): { path: Path; reference: CredentialRef }[] {
  if (typeof value !== 'object' || value === null) return []
  const reference = 'env' in value || 'secret' in value ? credentialRef.safeParse(value).data : undefined
  if (reference) return [{ path, reference }]
  return Object.entries(value).flatMap(([key, field]) => credentialsIn(field, [...path, key]))
}
