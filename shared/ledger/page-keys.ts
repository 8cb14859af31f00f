import { bundlePage, type PageName, SERVICE_PAGE } from './page.ts'

export const LEDGER_PREFIX = 'ledger/'

export function keyOfPage(name: PageName): string {
  return `${LEDGER_PREFIX}${name}.json`
}

/** Undefined for what is under the prefix and is no page, such as the copy of a damaged one. */
export function pageAt(key: string): PageName | undefined {
  return /^ledger\/(service|(?:targets|bundles)\/[^/]+)\.json$/.exec(key)?.[1] as PageName | undefined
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
