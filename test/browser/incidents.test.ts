import { expect, it } from 'vitest'
import { stringify } from 'yaml'
import { createRig } from '../http/rig.ts'
import { DECLARED, WORKER, withIncidents } from '../incidents/rig.ts'
import { at } from '../support/declarations.ts'
import { PHONE, signInToken, useBrowser } from './browser.ts'

const { signedIn } = useBrowser()

it('goes from a timeline to a quarantine, which needs a reason, and to its release', async () => {
  const rig = await createRig({ signInToken, project: DECLARED.map((doc) => stringify(doc)).join('---\n') })
  const world = withIncidents(rig.world)
  await world.widen()
  const session = await world.start('worker', { vault_ids: [await world.idOf(at('vault', 'team'))] })
  await world.scan()
  const { page, read } = await signedIn(rig)
  const path = `/resource?address=${WORKER}`
  expect(await read(path)).toContain(`Session ${session}`)

  const press = (name: string) => page.getByRole('button', { name, exact: true }).first().click()
  const confirm = (name: string) => page.getByRole('dialog').getByRole('button', { name }).click()
  await press('Quarantine')
  await confirm('Quarantine')
  expect((await rig.get('quarantines')).body.quarantines).toEqual([])
  await page.getByLabel('Reason').fill('a stranger')
  await confirm('Quarantine')
  await page.getByText('In quarantine').waitFor()
  await rig.settle()
  expect(await read(path)).toMatch(/Stopped .*a stranger\. Paused .*nightly/)
  await page.setViewportSize(PHONE.viewport)
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width)

  await press('Release')
  await confirm('Release')
  await page.getByText('Ending').waitFor()
  await rig.settle()
  expect(world.paused()).toEqual([])
})
