import type { Bucket } from '../core/runtime.ts'
import { bundlePage, type PageName, SERVICE_PAGE, targetPage } from './page.ts'

export const LEDGER_PREFIX = 'ledger/'
export const CHUNKS_PREFIX = `${LEDGER_PREFIX}chunks/`

export function keyOfPage(name: PageName): string {
  return `${LEDGER_PREFIX}${name}.json`
}

export function keysOfChunk(name: PageName, { id, parts }: { id: string; parts: number }): string[] {
  return Array.from({ length: parts }, (_, part) => `${CHUNKS_PREFIX}${name}/${id}.${part}.json`)
}

/** Undefined for what is no chunk. */
export function pageOfChunk(key: string): PageName | undefined {
  return /^ledger\/chunks\/(service|(?:targets|bundles)\/[^/]+)\/[\w-]+\.\d+\.json$/.exec(key)?.[1] as
    | PageName
    | undefined
}

/** Undefined for what is under the prefix and is no page, such as the copy of a damaged one. */
export function pageAt(key: string): PageName | undefined {
  return /^ledger\/(service|(?:targets|bundles)\/[^/]+)\.json$/.exec(key)?.[1] as PageName | undefined
}

/** The pages whose names have this start. Each sort is listed by itself, so as not to go through the chunks. */
export async function listPages(bucket: Bucket, start = ''): Promise<{ name: PageName; etag: string }[]> {
  const starts = start ? [start] : [bundlePage(''), SERVICE_PAGE, targetPage('')]
  const listed = await Promise.all(starts.map((one) => bucket.list(LEDGER_PREFIX + one)))
  return listed.flat().flatMap(({ key, etag }) => {
    const name = pageAt(key)
    return name ? { name, etag } : []
  })
}

export interface Subject {
  type: 'target' | 'bundle' | 'service'
  /** The name of the target or bundle, or `service.json`. */
  address: string
  bundle: string | null
}

/** What a page is about, as findings and events name it. */
export function subjectOf(name: PageName): Subject {
  if (name === SERVICE_PAGE) return { type: 'service', address: 'service.json', bundle: null }
  const address = name.slice(name.indexOf('/') + 1)
  return name === bundlePage(address)
    ? { type: 'bundle', address, bundle: address }
    : { type: 'target', address, bundle: null }
}
