export const MEGABYTE = 1024 * 1024

export const LIMITS = {
  fileBytes: 128 * MEGABYTE,
  /** One `{ file }`. */
  textBytes: 4 * MEGABYTE,
  folderBytes: 30 * MEGABYTE,
  folderFiles: 10_000,
  /** With aliases, files and vars filled in. */
  bundleBytes: 256 * MEGABYTE,
  declarations: 250_000,
  depth: 64,
  /** What the aliases of one file may expand to. */
  aliasedValues: 1_000_000,
} as const

export function megabytes(bytes: number): string {
  return `${bytes / MEGABYTE} MB`
}

export const TOO_DEEP = `this is nested over ${LIMITS.depth} levels deep: flatten it`
export const TOO_MANY = `a bundle holds at most ${LIMITS.declarations.toLocaleString('en')} declarations: split it`
export const TOO_BIG = `a bundle holds at most ${megabytes(LIMITS.bundleBytes)}, with its aliases and files filled in: split it`
export const TOO_ALIASED = `the aliases of this file expand to over ${LIMITS.aliasedValues.toLocaleString('en')} values: use fewer, or split the file`
