import { readdir, readFile } from 'node:fs/promises'
import { join, relative } from 'node:path'
import { parseAllDocuments } from 'yaml'

export const MODEL = 'claude-opus-4-7'
/** Shaped like a key, and valid nowhere. */
export const LEAKED = `sk-${'leaked0123456789'.repeat(2)}`

export const read = (world, file) => readFile(join(world.dir, file), 'utf8')

/** The text of every file of the project, by path. */
export async function files(world) {
  const entries = await readdir(world.dir, { recursive: true, withFileTypes: true })
  const paths = entries
    .filter((entry) => entry.isFile())
    .map((entry) => relative(world.dir, join(entry.parentPath, entry.name)))
  return Object.fromEntries(await Promise.all(paths.map(async (path) => [path, await read(world, path)])))
}

export const documents = async (world, file) => parseAllDocuments(await read(world, file)).map((one) => one.toJS())

/** Makes or edits something on Claude, as another tool would. */
export const post = (world, path, body = {}) => world.sandbox.claude.call('POST', `/v1/${path}`, body)

export async function putSource(world, name, document) {
  const { sources } = await world.sandbox.pistra.call('GET', '/admin/v1/config/sources')
  const revision = sources.find((source) => source.name === name)?.revision ?? 0
  await world.sandbox.pistra.call('PUT', `/admin/v1/config/sources/${name}`, { document, revision })
}

export const mintToken = async (world, body) =>
  (await world.sandbox.halos.call('POST', '/api/v1/service-tokens', body)).serviceToken

export const say = (text) => ({ type: 'user.message', content: [{ type: 'text', text }] })
