import { type Fields, isFields, own, sameData } from '../../core/data.ts'

/**
 * `fields` without those that hold the API's default, since a server or a key may refuse a field that it has no use
 * for. Give what is `stored` where an update is merged into it: a default then stays if it resets something.
 */
export function omitDefaults<T extends Fields>(fields: T, defaults: Fields, stored?: unknown): T {
  const isNeeded = ([name, value]: [string, unknown]): boolean => {
    if (value === undefined) return false
    if (!sameData(value, own(defaults, name))) return true
    return isFields(stored) && !sameData(value, stored[name] ?? value)
  }
  return Object.fromEntries(Object.entries(fields).filter(isNeeded)) as T
}
