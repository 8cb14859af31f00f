import * as z from 'zod'
import { certificates, endpoint } from './http.ts'
import { credentialRef } from './placeholder.ts'

/** A path under Vault's `/v1/`. A step such as `..` would lead to another part of its API. */
export const vaultPath = z
  .string()
  .max(512)
  .refine(
    (path) => path.split('/').every((step) => /^[\w+=.@:-]+$/.test(step) && !/^\.+$/.test(step)),
    'write a path such as database/creds/reader, with no empty, "." or ".." part',
  )

const mount = vaultPath.optional().describe('Where the auth method is mounted; its type by default.')

const login = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('token'), token: credentialRef }),
  z.strictObject({ type: z.literal('approle'), role_id: z.string().min(1), secret_id: credentialRef, mount }),
  z.strictObject({
    type: z.literal('aws'),
    role: z.string().min(1).describe("The Vault role that Driftwarden's AWS identity may take."),
    server_id: z
      .string()
      .regex(/^[!-~]+$/, 'use ASCII characters, with no spaces')
      .optional()
      .describe("Vault's `iam_server_id_header_value`, if it has one."),
    region: z
      .string()
      .regex(/^[a-z]+(-[a-z]+)+-\d$/, 'write a region, such as eu-west-1')
      .optional()
      .describe("Vault's `sts_region`, if it has one."),
    mount,
  }),
])

/** One entry of `vault_servers`: a HashiCorp Vault or OpenBao server, and one way to log in to it. */
export const vaultServerSchema = z.strictObject({
  url: endpoint().describe('Its address, as in VAULT_ADDR.'),
  namespace: vaultPath.optional(),
  ca: certificates.optional().describe('PEM certificates to trust.'),
  login,
})
export type VaultServer = z.infer<typeof vaultServerSchema> & { name: string }
