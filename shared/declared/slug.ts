/** Leaves room, within the shortest limit on a name, for a secret's field and a number. */
const SLUG_LENGTH = 64

/** Valid as the name of a declaration, a secret or a file. */
export function slugOf(text: string, fallback: string): string {
  const words = text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/^https?:\/\//, '')
    .match(/[a-z0-9]+/g)
  return words?.join('-').slice(0, SLUG_LENGTH).replace(/-$/, '') ?? fallback
}
