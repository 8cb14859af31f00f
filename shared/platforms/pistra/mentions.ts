import { type Fields, isFields } from '../../core/data.ts'
import { COLLECTIONS, type Collection } from './deployment.ts'

const SECRET_REFERENCE = /\$\{secret:([^{}\s]+)\}/g

/** The keys under which one object names others. */
const NAMING_KEYS: readonly [RegExp, Collection][] = [
  [/(?:^|_)credentials?$/, 'credentials'],
  [/(?:^|_)providers?$/, 'providers'],
  [/^mcp$/, 'mcp'],
  [/^a2a$/, 'a2a'],
  [/(?:^|_)budgets?$/, 'budgets'],
  [/(?:^|_)profiles?$/, 'profiles'],
]

export function sourceClaim(name: unknown): string {
  return `source ${name}`
}

export function secretClaim(name: unknown): string {
  return `secret ${name}`
}

/** The sealed secrets and the objects that a document uses. */
export function mentionsIn(document: Fields): string[] {
  const mentions = Object.entries(document).flatMap(([holder, content]) => {
    // An object waits only for collections before its own, so that no two can wait for each other.
    const rank = (COLLECTIONS as readonly string[]).indexOf(holder)
    const earlier = rank < 0 ? COLLECTIONS : COLLECTIONS.slice(0, rank)
    const walk = (value: unknown, key: string): string[] => {
      if (Array.isArray(value)) return value.flatMap((item) => walk(item, key))
      if (isFields(value)) return Object.entries(value).flatMap(([inner, item]) => walk(item, inner))
      if (typeof value !== 'string') return []
      const secrets = [...value.matchAll(SECRET_REFERENCE)].map(([, name]) => secretClaim(name))
      const named = NAMING_KEYS.filter(([pattern, collection]) => pattern.test(key) && earlier.includes(collection))
      return secrets.length > 0 ? secrets : named.map(([, collection]) => `${collection}/${value}`)
    }
    return walk(content, holder)
  })
  return [...new Set(mentions)]
}
