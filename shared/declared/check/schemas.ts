import * as z from 'zod'
import { apiTokenSchema, oidcSchema } from '../../core/access.ts'
import { plainName, resourceName, SECRET_KIND } from '../../core/address.ts'
import type { Catalog } from '../../core/catalog.ts'
import type { Fields } from '../../core/data.ts'
import { duration, MINUTE, toMilliseconds } from '../../core/duration.ts'
import { FINDING_TYPES, SEVERITIES } from '../../core/finding.ts'
import { hostPattern, iamUser } from '../../core/grants.ts'
import { certificates, endpoint } from '../../core/http.ts'
import { memoised } from '../../core/memo.ts'
import { credentialRef } from '../../core/placeholder.ts'
import { MODES, policySchema } from '../../core/policy.ts'
import { rotationSettings } from '../../core/rotation-settings.ts'
import { ruleSchema } from '../../core/rule.ts'
import { asTyped } from '../../core/schema-node.ts'
import { secretStoreUrl, stateUrl } from '../../core/shared-state.ts'
import { vaultServerSchema } from '../../core/vault-server.ts'
import { ownsSecret } from './owned-secret.ts'

const editorHint = z.string().optional().describe('For editors; not read.')

export const targetKeys = z.object({
  platform: z.string(),
  kinds: z.array(z.string()).min(1).optional().describe('Read only these kinds; all of its platform by default.'),
  policy: policySchema.optional().describe('For everything on this target.'),
  webhook_key: credentialRef.optional().describe("Checks the signature of the platform's webhooks."),
  concurrency: z.int().min(1).max(1000).optional().describe('Requests at once; 10 by default.'),
  requests_per_minute: z
    .int()
    .min(1)
    .optional()
    .describe("Replaces the platform's default pace of reads, if it has one."),
  timeout: duration
    .refine((text) => toMilliseconds(text) > 0 && toMilliseconds(text) <= 10 * MINUTE, 'use between 1s and 10m')
    .optional()
    .describe('For each request; 30s by default, and at most 10m.'),
  stale_after: duration
    .refine((text) => toMilliseconds(text) >= MINUTE, 'use 1m or more')
    .optional()
    .describe('How long a scan vouches for what it read; 1h by default. Keep it above twice the time between scans.'),
  ca: certificates.optional().describe('PEM certificates to trust.'),
})

export const alertKeys = z.object({
  type: z.string(),
  min_severity: z.enum(SEVERITIES).optional().describe('low by default.'),
  types: z
    .array(z.enum([...FINDING_TYPES, 'reconcile', 'rotation']))
    .min(1)
    .optional()
    .describe('Only these findings and outcomes.'),
  targets: z.array(plainName).min(1).optional().describe('Only about these targets.'),
  bundles: z.array(plainName).min(1).optional().describe('Only about these bundles.'),
})

export const bundleKeys = z.strictObject({
  path: z
    .string()
    .min(1)
    .describe(
      "Its folder, relative to this file. With a format: ant's lock or its folder, or a state file or s3://BUCKET/KEY.",
    ),
  format: z
    .enum(['ant', 'terraform'])
    .optional()
    .describe("Watch another tool's files where they lie, and write nothing."),
  prefix: plainName.optional().describe('With a format: put before each name, where two bundles would give the same.'),
  exclude: z.array(z.string().min(1)).optional().describe("What is not a declaration, in .gitignore's syntax."),
  targets: z.array(plainName).describe('The targets that it may use.'),
  vars: z.record(z.string(), asTyped).optional().describe('The values of `{ var: NAME }`.'),
  uses: z.array(plainName).optional().describe('Bundles whose resources it may name.'),
  secrets: z.array(z.string().min(1)).optional().describe('What `store:` may point at; `*` matches any text.'),
  vault_servers: z.array(plainName).optional().describe('The Vault servers that it may use.'),
  iam_users: z.array(iamUser).optional().describe('The IAM users whose access keys it may rotate.'),
  limits: z
    .strictObject({
      mode: z.enum(MODES).optional(),
      prune: z.union([z.boolean(), z.literal('delete')]).optional(),
      recreate: z.boolean().optional(),
      halos_roles: z.array(z.string()).optional().describe('The roles that its Halos tokens may have.'),
      hosts: z.array(hostPattern).optional().describe('The hosts that its issuers and `verify` may call.'),
    })
    .optional()
    .describe('Ceilings that no declaration can raise.'),
  policy: policySchema.optional().describe('For everything in this bundle.'),
})

export const stackName = z
  .string()
  .regex(/^[A-Za-z][A-Za-z0-9-]{0,127}$/, 'use letters, digits and "-", starting with a letter')

export const configKeys = z.strictObject({
  $schema: editorHint,
  stack: stackName.optional().describe('The deployed stack that commands use.'),
  state: stateUrl.optional().describe('With no stack: s3://BUCKET/PREFIX, to keep the ledger in a shared bucket.'),
  secret_store: secretStoreUrl
    .optional()
    .describe(
      'With `state`: secretsmanager://PREFIX or vault://MOUNT/PATH. By default Secrets Manager, under driftwarden/BUCKET/PREFIX.',
    ),
  targets: z.record(plainName, targetKeys.loose()).optional(),
  alerts: z.record(plainName, alertKeys.loose()).optional(),
  vault_servers: z.record(plainName, vaultServerSchema).optional().describe('Vault servers, each with its login.'),
  iam_users: z.array(iamUser).optional().describe('The IAM users whose access keys may be rotated.'),
  bundles: z
    .record(plainName, bundleKeys)
    .refine((bundles) => Object.keys(bundles).length > 0, 'name a bundle, or take this out to use declared/')
    .optional(),
  policy: policySchema.optional().describe('The default for everything.'),
  rules: z.record(plainName, ruleSchema).optional().describe('What nothing may be, declared or not.'),
  http: z
    .strictObject({
      url: endpoint()
        .optional()
        .describe("The dashboard's address, for links in alerts. By default the stack's, or that of `serve`."),
      read_token: credentialRef.optional().describe('Opens the dashboard, and the API for reading.'),
      write_token: credentialRef.optional().describe('Opens the whole API.'),
      tokens: z
        .record(plainName, apiTokenSchema)
        .optional()
        .describe('API tokens, each under the name that the history shows.'),
      oidc: oidcSchema.optional().describe('Signs people in to the dashboard through your identity provider.'),
      webhook_key: credentialRef.optional().describe('Checks the signature of `POST /webhooks/scan`.'),
    })
    .optional(),
})
export type ConfigDocument = z.infer<typeof configKeys>

export const declarationKeys = z.strictObject({
  $schema: editorHint,
  kind: z.string(),
  name: resourceName.describe('Unique for its target and kind.'),
  target: plainName.optional().describe('May be left out where the bundle has one target of that platform.'),
  id: z.string().min(1).max(512).optional().describe('Binds it to one live resource.'),
  moved_from: resourceName.optional().describe('Its former name, whose binding or value it keeps.'),
  policy: policySchema.optional(),
})
export type DeclarationDocument = z.infer<typeof declarationKeys> & { spec: Fields }

/** The schema of `driftwarden.yaml`, and that of a declaration by its kind, `secret` among them. */
export const schemasOf = memoised((catalog: Catalog) => ({
  config: configSchema(catalog),
  declarations: new Map(declarationSchemas(catalog)),
}))

function configSchema({ platforms, destinations }: Catalog): z.ZodObject {
  const named = (tag: string, common: z.ZodObject, types: { name: string; settings: z.ZodObject }[]): z.ZodType => {
    const options = types.map(({ name, settings }) =>
      settings.safeExtend({ ...common.shape, [tag]: z.literal(name) } as z.ZodRawShape).strict(),
    )
    return z.record(plainName, oneOf(tag, options)).optional()
  }
  return configKeys.extend({
    targets: named('platform', targetKeys, [...platforms.values()]),
    alerts: named('type', alertKeys, [...destinations.values()]),
  })
}

function declarationSchemas({ kinds, issuers }: Catalog): [string, z.ZodObject][] {
  const issuer = oneOf(
    'type',
    [...issuers.values()].map(({ schema }) => schema),
  )
  const secret = declarationKeys.omit({ target: true, id: true }).extend({
    kind: z.literal(SECRET_KIND),
    name: plainName.describe('Unique in its bundle.'),
    moved_from: plainName.optional().describe('Its former name, whose value it keeps.'),
    spec: rotationSettings.extend({ issuer: issuer.optional().describe('What makes new values.') }),
  })
  const resources = [...kinds.values()].map((kind): [string, z.ZodObject] => [
    kind.name,
    declarationKeys.extend({
      kind: z.literal(kind.name),
      spec: kind.schema,
      ...(ownsSecret(kind) && { name: secret.shape.name, moved_from: secret.shape.moved_from }),
    }),
  ])
  return [...resources, [SECRET_KIND, secret]]
}

function oneOf(tag: string, options: z.ZodType[]): z.ZodType {
  const [first, ...rest] = options as z.ZodObject[]
  return first ? z.discriminatedUnion(tag, [first, ...rest]) : z.never()
}
