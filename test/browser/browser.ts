import { existsSync } from 'node:fs'
import type { AddressInfo } from 'node:net'
import { delimiter, join } from 'node:path'
import { serve } from '@hono/node-server'
import { type Browser, type BrowserContextOptions, chromium } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { signInPath } from '../../shared/http/dashboard/links.ts'
import type { Rig } from '../http/rig.ts'

export const signInToken = 'dummy-sign-in-token'
export const PHONE = { viewport: { width: 375, height: 740 } }

function launch() {
  const executablePath = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, 'chromium'))
    .find(existsSync)
  if (!executablePath)
    throw new Error('chromium is not on PATH: install it, for example with `apt-get install chromium`')
  return chromium.launch({
    executablePath,
    // People's browsers have that cache, and it changes what Back shows.
    ignoreDefaultArgs: ['--disable-back-forward-cache'],
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-domain-reliability',
      '--disable-sync',
      '--no-pings',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  })
}

/** Serves on loopback until the test ends, and resolves to the origin. */
export async function listen(fetch: (request: Request) => Response | Promise<Response>) {
  const { port } = await new Promise<AddressInfo>((resolve) => {
    const server = serve({ fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false }, resolve)
    onTestFinished(() => void server.close())
  })
  return `http://127.0.0.1:${port}`
}

/** The test fails on any complaint that it has not taken: a CSP violation, an error, a dialog or a stray request. */
async function openTab(browser: Browser, origin: string, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ baseURL: origin, viewport: { width: 1280, height: 900 }, ...options })
  context.setDefaultTimeout(15_000)
  const page = await context.newPage()
  const complaints: string[] = []
  // Chromium reports each CSP violation as a console error.
  page.on('console', (message) => message.type() === 'error' && complaints.push(message.text()))
  page.on('pageerror', (error) => complaints.push(error.message))
  page.on('dialog', (dialog) => complaints.push(`a dialog: ${dialog.message()}`) && dialog.dismiss())
  const allowed = new Set([origin])
  page.on('request', (request) => !allowed.has(new URL(request.url()).origin) && complaints.push(request.url()))
  onTestFinished(async () => {
    await context.close()
    expect(complaints).toEqual([])
  })
  return { page, allow: (other: string) => allowed.add(other), takeComplaints: () => complaints.splice(0) }
}

/** One browser for the tests of a file. */
export function useBrowser() {
  let browser: Browser
  beforeAll(async () => {
    browser = await launch()
  })
  afterAll(() => browser?.close())
  const open = async ({ app }: Rig, options?: BrowserContextOptions) => {
    const origin = await listen(app.fetch)
    return { ...(await openTab(browser, origin, options)), origin }
  }
  return {
    open,
    /** The rig must have been made with `signInToken`. */
    async signedIn(rig: Rig, options?: BrowserContextOptions) {
      const tab = await open(rig, options)
      await tab.page.goto(signInPath(signInToken))
      /** What a person sees of a part of a page. */
      const read = async (path: string, selector = 'main') => {
        await tab.page.goto(path)
        return (await tab.page.locator(selector).allInnerTexts()).join(' ').replace(/\s+/g, ' ').trim()
      }
      return { ...tab, read }
    },
  }
}
