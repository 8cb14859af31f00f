import { RemoteError } from '../../core/errors.ts'
import { valueAt } from '../../core/json-pointer.ts'
import type { ApiClient } from './client.ts'
import type { ListCall } from './settings.ts'

const MAX_PAGES = 500

export interface ListedKey {
  id: string
  name: string
  live: boolean
}

/** Every key that still works. It throws rather than give a part of them, since absence is taken for revocation. */
export async function liveKeys(client: ApiClient, call: ListCall): Promise<ListedKey[]> {
  const { pages } = call
  const found = new Map<string, ListedKey>()
  let position = firstPosition(call)
  for (let read = 0; read < MAX_PAGES; read++) {
    const { keys, reply } = await readPage(client, call, position)
    // A page past the end is empty or, at some services, the last one again.
    const hasNews = keys.some(({ id }) => !found.has(id))
    for (const key of keys) found.set(key.id, key)
    if (pages?.type === 'cursor') position = textAt(reply, pages.next)
    else position = String(Number(position) + (pages?.type === 'offset' ? keys.length : 1))
    const isLast = !pages || (pages.type === 'cursor' ? !position || (keys.length > 0 && !hasNews) : !hasNews)
    if (isLast) return [...found.values()].filter(({ live }) => live)
  }
  throw new RemoteError(`${client.service} lists more than ${MAX_PAGES} pages of keys`)
}

export function firstPosition({ pages }: ListCall): string | undefined {
  if (pages?.type === 'number') return String(pages.first ?? 1)
  return pages?.type === 'offset' ? '0' : undefined
}

export async function readPage(
  client: ApiClient,
  { path, items = '', id, name, live = {}, pages }: ListCall,
  position: string | undefined,
): Promise<{ keys: ListedKey[]; reply: unknown }> {
  const query = pages && position && new URLSearchParams({ [pages.parameter]: position })
  const reply = await client.read(
    await client.send('GET', query ? path + (path.includes('?') ? '&' : '?') + query : path),
  )
  const lacks = (what: string): RemoteError => new RemoteError(`${client.service} listed its keys with no ${what}`)
  const list = valueAt(reply, items)
  if (!Array.isArray(list)) throw lacks(`list at ${items || 'the top of the reply'}`)
  for (const pointer of [name, ...Object.keys(live)]) {
    if (list.length > 0 && list.every((item) => valueAt(item, pointer) === undefined)) throw lacks(`field ${pointer}`)
  }
  const keys = list.map((item): ListedKey => {
    const key = textAt(item, id)
    if (!key) throw lacks(`id at ${id}`)
    const isLive = Object.entries(live).every(([pointer, wanted]) => String(valueAt(item, pointer)) === String(wanted))
    return { id: key, name: textAt(item, name) ?? '', live: isLive }
  })
  return { keys, reply }
}

export function textAt(document: unknown, pointer: string | undefined): string | undefined {
  const found = pointer === undefined ? undefined : valueAt(document, pointer)
  return typeof found === 'string' && found ? found : undefined
}
