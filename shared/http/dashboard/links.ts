export type Query = Readonly<Record<string, string | number | undefined>>

export function link(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([key, value]): [string, string][] => (value ? [[key, `${value}`]] : []))
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path
}

export function signInPath(token: string): string {
  return link('/sign-in', { token })
}

/** Where to go back to after a form. Whatever was sent, it is a page of this site. */
export function localPath(sent: unknown): string {
  const base = 'http://localhost'
  const url = new URL(typeof sent === 'string' && URL.canParse(sent, base) ? sent : '/', base)
  const path = /^\/[a-z]*$/.test(url.pathname) ? url.pathname : '/'
  return link(path, Object.fromEntries(url.searchParams))
}
