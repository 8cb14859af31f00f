import { expect, test } from 'vitest'
import { endpoint, guarded, refusePage, retryAfterMs } from '../../shared/core/http.ts'

test.each([
  'https://example.com',
  'https://example.com:8485/a/',
  'http://localhost:1',
  'http://127.0.0.1',
  'http://[::1]',
])('%s is an endpoint', (url) => expect(endpoint().parse(url)).toBe(url))

test.each([
  ['example.com', 'whole URL'],
  ['http://example.com', 'use https'],
  ['http://localhost.example.com', 'use https'],
  ['http://127.0.0.1.example.com', 'use https'],
  ['file:///tmp/x', 'use https'],
  ['https://bot:hunter2@example.com', 'credentials'],
  ['https://example.com?key=hunter2', 'query'],
  ['https://example.com?', 'query'],
  ['https://example.com#', 'fragment'],
  ['https://example.com ', 'spaces'],
  ['https://example.com\n', 'line breaks'],
])('%j is refused, and not echoed', (url, hint) => {
  const { message } = endpoint().safeParse(url).error
  expect(message).toContain(hint)
  expect(message).not.toContain('hunter2')
})

test('a query can be allowed, but never a fragment', () => {
  expect(endpoint({ query: true }).safeParse('https://example.com/?a=b').success).toBe(true)
  expect(endpoint({ query: true }).safeParse('https://example.com/#a').success).toBe(false)
})

test('a redirect is not followed, and the error names only the origin', async () => {
  const modes = []
  const fetch = guarded(async (_, init) => {
    modes.push(init.redirect)
    return Response.redirect('http://127.0.0.1/elsewhere', 307)
  })
  await expect(fetch('http://127.0.0.1/hunter2')).rejects.toThrow(/^http:\/\/127.0.0.1 answered with a redirect/)
  expect(modes).toEqual(['manual'])
})

test('a page is not a confirmation, whatever its status', async () => {
  await expect(refusePage(new Response('\n<html>Back soon'), 'it')).rejects.toMatchObject({ refused: false })
  await expect(refusePage(new Response('ok'), 'it')).resolves.toBeUndefined()
})

test.each([
  ['2', 2000],
  ['Thu, 01 Jan 1970 00:01:00 GMT', 60_000],
  ['soon', undefined],
])('Retry-After: %s asks for %s ms', (header, wait) => {
  expect(retryAfterMs(new Response(null, { headers: { 'retry-after': header } }), new Date(0))).toBe(wait)
})
