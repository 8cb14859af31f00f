import { type Fields, isEmpty, isFields, own } from '../../core/data.ts'
import { SENSITIVE } from './state.ts'

// The building blocks of each provider's translation. Attributes are copied by name, so that no secret can come along.

/** One resource of a state, in the terms of its kind. */
export interface Translation {
  /** As a user would write it. */
  spec: Fields
  /** Where that is not the resource's `id` attribute. */
  id?: string
  /** Paths, as `ignore` takes them, that the provider has no attribute for, and so says nothing of. */
  unstated?: string[]
  /** The id of a skill's latest version. */
  version?: string
}

export interface ResourceType {
  kind: string
  /** Throws if an attribute has a shape that it does not know. The error may quote that attribute. */
  translate(attributes: Fields): Translation
}

export type ResourceTypes = Readonly<Record<string, ResourceType>>

/** Translates the value of one attribute. */
export type Read = (value: unknown) => unknown

/** An attribute to copy as it is, unless it is empty, or attributes that each have their own way to be read. */
export type Part = string | Readonly<Record<string, Read>>

export function pick(from: Fields, ...parts: Part[]): Fields {
  const entries = parts.flatMap((part): [string, unknown][] => {
    if (typeof part === 'string') return isEmpty(own(from, part)) ? [] : [[part, from[part]]]
    return Object.entries(part).map(([name, read]) => [name, read(own(from, name))])
  })
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined))
}

/** What is unset stays unset, and what is sensitive as a whole passes through as it is. */
function reader<T>(isExpected: (value: unknown) => value is T, read: (value: T) => unknown): Read {
  return (value) => {
    if (value === undefined || value === null) return undefined
    if (value === SENSITIVE) return value
    if (isExpected(value)) return read(value)
    throw new TypeError('an attribute has an unexpected shape')
  }
}

export function within(translate: (fields: Fields) => unknown): Read {
  return reader(isFields, translate)
}

export function object(...parts: Part[]): Read {
  return within((from) => {
    const picked = pick(from, ...parts)
    return isEmpty(picked) ? undefined : picked
  })
}

export function list(read: Read): Read {
  return reader(Array.isArray, (items) => items.map(read))
}

export function text(read: (text: string) => unknown): Read {
  return reader((value) => typeof value === 'string', read)
}

/** JSON text, as `jsonencode` makes. */
export function json(read: Read = (value) => value): Read {
  return text((encoded) => read(JSON.parse(encoded)))
}

export function flag(ifTrue: unknown, ifFalse: unknown): Read {
  return reader(
    (value) => typeof value === 'boolean',
    (value) => (value ? ifTrue : ifFalse),
  )
}

/**
 * A union, which the API writes as `{ type: 'limited', ...settings }`. Providers also write `{ limited: settings }`, or
 * `'limited'` where there are no settings, or the settings alone where there is one variant.
 * A variant that is not listed keeps only its name, so that the schema refuses it.
 */
export function oneOf(variants: Readonly<Record<string, Part[]>>, tag = 'type'): Read {
  const names = Object.keys(variants)
  const chosen = (name: unknown, settings: Fields): Fields => ({
    [tag]: name,
    ...pick(settings, ...(own(variants, String(name)) ?? [])),
  })
  const fromObject = within((given) => {
    const set = Object.keys(given).filter((key) => given[key] !== undefined && given[key] !== null)
    const [first] = set
    if (first === undefined) return undefined
    const stated = own(given, tag) ?? (names.length === 1 ? names[0] : undefined)
    if (stated === undefined && set.length > 1) throw new TypeError('a union has several variants set')
    const name = stated ?? names.find((known) => isSameName(known, first)) ?? first
    const keyed = set.filter((key) => isSameName(String(name), key)).map((key) => given[key])
    return set.length === 1 && keyed[0] === SENSITIVE ? SENSITIVE : chosen(name, keyed.find(isFields) ?? given)
  })
  return (value) => (typeof value === 'string' && own(variants, value) ? chosen(value, {}) : fromObject(value))
}

/** An attribute cannot have a dot in its name: `user_message` stands for `user.message`. */
function isSameName(variant: string, attribute: string): boolean {
  return variant.replace(/[._]/g, '') === attribute.replaceAll('_', '')
}

/** The paths whose attribute this release of the provider does not have at all. */
export function lacking(from: Fields, paths: Readonly<Record<string, string>>): string[] {
  return Object.entries(paths).flatMap(([attribute, path]) => (Object.hasOwn(from, attribute) ? [] : path))
}

export function itemsOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isFields) : []
}

export function joined(...parts: unknown[]): string | undefined {
  return parts.every((part) => typeof part === 'string') ? parts.join('/') : undefined
}
