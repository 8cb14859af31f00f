import { expect, it } from 'vitest'
import { createRig, HTTP } from '../http/rig.ts'
import { CLIENT_SECRET, startIdentityProvider } from '../support/identity-provider.ts'
import { useBrowser } from './browser.ts'

const { open } = useBrowser()

it('signs in at the provider, acts under that name, signs out, and is refused with the old cookie', async () => {
  const rig = await createRig({ fetch })
  const { page, origin, allow } = await open(rig)
  const { issuer } = await startIdentityProvider({
    redirectUri: `${origin}/sign-in/callback`,
    accounts: { operator: { email: 'operator@example.com', groups: ['platform'] } },
  })
  allow(issuer)
  const oidc = { issuer, client_id: 'driftwarden', client_secret: { secret: 'sso' }, roles: { write: ['platform'] } }
  await rig.world.configure({ http: { ...HTTP, oidc } })
  await rig.world.setSecret('sso', CLIENT_SECRET)

  await page.goto('/secrets')
  await page.getByRole('link', { name: 'Continue with 127.0.0.1' }).click()
  await page.getByLabel('Login').fill('operator')
  await page.getByRole('button', { name: 'Log in' }).click()
  await page.waitForURL(`${origin}/secrets`)
  expect(await page.getByRole('banner').innerText()).toMatch(/operator@example.com\s+Read and write/)

  await page.goto('/')
  await page.getByRole('button', { name: 'Pause all' }).click()
  await page.getByRole('status').waitFor()
  await page.getByRole('link', { name: 'History', exact: true }).first().click()
  await page.getByText('by user:operator@example.com').waitFor()

  // This tab keeps a Resume button, for whoever has copied the cookie.
  const context = page.context()
  const other = await context.newPage()
  await other.goto('/')
  const cookies = await context.cookies()
  await page.getByRole('button', { name: 'Sign out' }).click()
  await page.waitForURL(`${origin}/sign-in`)

  await context.addCookies(cookies)
  await other.getByRole('button', { name: 'Resume all' }).click()
  expect(await other.getByRole('alert').innerText()).toContain('Your sign-in had lapsed, so this was not done')
  await page.goto('/history')
  expect(new URL(page.url()).pathname).toBe('/sign-in')
  expect((await rig.get('status')).body.pause).toMatchObject({ actor: 'user:operator@example.com' })
})
