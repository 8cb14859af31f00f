import * as z from 'zod'
import { type Fields, isFields, mapValues, omit, sameJson } from '../core/data.ts'
import { fieldsAsWritten, jsonFields } from '../core/redactor.ts'
import { Secret } from '../core/secret.ts'
import { STAGING } from '../core/secret-location.ts'
import type { VaultCall, VaultClient } from '../core/vault-client.ts'
import type { NumberedVersion, PathPair, VersionedPath } from './staged-store.ts'

/** Vault's own metadata belongs to the key and not to a version, so the mark goes in the data. */
const MARK = '_driftwarden'
/** Each older version takes a call of its own. */
const VERSIONS_READ = 100

const versionReply = z.object({
  data: z.object({
    data: z.record(z.string(), z.unknown()).nullable(),
    metadata: z.object({ version: z.int(), created_time: z.coerce.date() }),
  }),
})
const writeReply = z.object({ data: z.object({ version: z.int() }) })

/** A key of a KV version 2 mount, and the key that its values are staged at. */
export function vaultPaths(client: VaultClient, mount: string, path: string): PathPair {
  return {
    published: vaultKey(client, `${mount}/data/${path}`, (text) => exactFields(text) ?? { value: text }),
    staging: vaultKey(client, `${mount}/data/${STAGING}/${path}`, (text) => ({ value: text })),
  }
}

function vaultKey(client: VaultClient, path: string, toData: (text: string) => Fields): VersionedPath {
  return {
    async *newestFirst() {
      let version = await readVersion(client, path)
      for (let count = 1; version; count++) {
        yield version
        const hasOlder = version.number > 1 && count < VERSIONS_READ
        version = hasOlder ? await readVersion(client, path, version.number - 1) : undefined
      }
    },
    async write(value, mark, after) {
      const body = { data: { ...toData(value.reveal()), [MARK]: mark }, options: { cas: after } }
      await client.read({ method: 'POST', path, body }, writeReply)
    },
  }
}

async function readVersion(client: VaultClient, path: string, number?: number): Promise<NumberedVersion | undefined> {
  const call: VaultCall = { method: 'GET', path, query: number ? { version: String(number) } : undefined }
  const response = await client.send(call)
  const text = await response.clone().text()
  // A missing mount is a 404 too, but with a reason. So is a deleted version, with its metadata.
  if (response.status === 404 && sameJson(jsonFields(text), { errors: [] })) return undefined
  const reply = response.ok || response.status === 404 ? versionReply.safeParse(jsonFields(text)).data : undefined
  if (!reply) {
    const failure = await client.failure(call, response)
    if (response.ok || response.status === 404) failure.message += '. Check that the mount is KV version 2'
    throw failure
  }
  const { data, metadata } = reply.data
  const version = { number: metadata.version, createdAt: metadata.created_time }
  if (!data) return version
  const fields = omit(withExactNumbers(data, dataIn(fieldsAsWritten(text))), [MARK])
  const isText = typeof fields.value === 'string' && Object.keys(fields).length === 1
  const value = new Secret(isText ? String(fields.value) : JSON.stringify(fields))
  return { ...version, mark: String(data[MARK] ?? ''), read: async () => value }
}

function dataIn(reply: Fields | undefined): Fields | undefined {
  return isFields(reply?.data) && isFields(reply.data.data) ? reply.data.data : undefined
}

function exactFields(text: string): Fields | undefined {
  const fields = jsonFields(text)
  return fields && withExactNumbers(fields, fieldsAsWritten(text))
}

/** A number that JavaScript would round becomes the text that it was written as. */
function withExactNumbers(fields: Fields, asWritten: Fields | undefined): Fields {
  return mapValues(fields, (field, key) =>
    typeof field === 'number' && String(field) !== asWritten?.[key] ? asWritten?.[key] : field,
  )
}
