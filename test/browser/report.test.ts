import { readFile } from 'node:fs/promises'
import { expect, it } from 'vitest'
import { createRig } from '../http/rig.ts'
import { PHONE, signInToken, useBrowser } from './browser.ts'

const { signedIn } = useBrowser()

it('downloads the audit report from the history', async () => {
  const { page } = await signedIn(await createRig({ signInToken }), PHONE)
  await page.goto('/history')
  await page.getByRole('button', { name: 'Audit report' }).click()
  await page.getByLabel('Since').fill('2027-01-01')
  await page.getByLabel('Format').selectOption('CSV')
  const [file] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: 'Download' }).click(),
  ])
  expect(file.suggestedFilename()).toBe('driftwarden-audit-2027-01-01-to-2027-01-04.csv')
  expect(await readFile(await file.path(), 'utf8')).toMatch(/^\ufeff.*default\/secret\/tracker-token/s)
})
