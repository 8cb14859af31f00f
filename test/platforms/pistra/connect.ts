import { parse } from 'yaml'
import { KEYS, type Sandbox } from '../../../sandbox/sandbox.ts'
import type { Fields } from '../../../shared/core/data.ts'
import { pistra } from '../../../shared/platforms/pistra/platform.ts'
import { connectDirectly, kindOf } from '../direct.ts'

export const source = kindOf(pistra, 'pistra.source')
export const object = kindOf(pistra, 'pistra.object')
export const field = kindOf(pistra, 'pistra.field')
export const secret = kindOf(pistra, 'pistra.secret')
export const SOURCES = '/admin/v1/config/sources'

export function connectPistra(settings: Fields = { token: { secret: 'token' } }) {
  const secrets = { token: KEYS.pistra, client: KEYS.oauthClientSecret }
  return connectDirectly(pistra, { endpoint: 'http://127.0.0.1', ...settings }, { secrets })
}

async function revisionOf(sandbox: Sandbox, name: string): Promise<number> {
  const { sources } = await sandbox.pistra.call<{ sources: { name: string; revision: number }[] }>('GET', SOURCES)
  return sources.find((source) => source.name === name)?.revision ?? 0
}

/** Writes a source as another writer would. */
export async function putSource(sandbox: Sandbox, name: string, content: string | object): Promise<number> {
  const document = typeof content === 'string' ? content : JSON.stringify(content)
  await sandbox.pistra.call('PUT', `${SOURCES}/${name}`, { document, revision: await revisionOf(sandbox, name) })
  return revisionOf(sandbox, name)
}

export async function deleteSource(sandbox: Sandbox, name: string): Promise<void> {
  await sandbox.pistra.call('DELETE', `${SOURCES}/${name}?revision=${await revisionOf(sandbox, name)}`)
}

export function documentOf(sandbox: Sandbox, name: string) {
  return parse(sandbox.pistra.document(name) ?? '', { merge: true })
}

export function editSource(sandbox: Sandbox, name: string, edit: (document: ReturnType<typeof parse>) => unknown) {
  const document = documentOf(sandbox, name)
  edit(document)
  return putSource(sandbox, name, document)
}
