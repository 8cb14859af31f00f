import { slugOf } from '../declared/slug.ts'

/** Gives out names that are not yet taken. Case does not tell two apart, since a secret's name may be a file's. */
export class Names {
  readonly #taken: Set<string>
  readonly #copies = new Map<string, number>()

  constructor(taken: Iterable<string>) {
    this.#taken = new Set([...taken].map((name) => name.toLowerCase()))
  }

  /** `name` itself, if it is free. */
  exactly(name: string): string | undefined {
    if (this.#taken.has(name.toLowerCase())) return undefined
    this.#taken.add(name.toLowerCase())
    return name
  }

  /** `name`, or else the first of `name-2`, `name-3`… that is free. */
  like(name: string): string {
    for (let copy = this.#copies.get(name) ?? 1; ; copy++) {
      this.#copies.set(name, copy)
      const free = this.exactly(copy === 1 ? name : `${name}-${copy}`)
      if (free) return free
    }
  }
}

/** `memory-store` for `claude.memory_store`. */
export function nounOf(kind: string): string {
  return slugOf(kind.slice(kind.indexOf('.')), kind)
}
