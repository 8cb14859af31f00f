import { expect, it } from 'vitest'
import { createRig } from '../http/rig.ts'
import { signInToken, useBrowser } from './browser.ts'

const { signedIn } = useBrowser()

it('has a way on past 100 lines and 50 fields, and spells out hidden text', async () => {
  const rig = await createRig({ signInToken })
  const lines = Array.from({ length: 300 }, (_, at) => `New rule ${at}.`)
  const tools = Array.from({ length: 60 }, (_, at) => ({
    type: 'custom',
    name: `tool_${at}`,
    description: `Looks up sort ${at}.`,
    input_schema: { type: 'object' },
  }))
  await rig.tamper('triage', { system: ['Be b\u200brief.\u{e0047}\u{e006f}', ...lines].join('\n'), tools })
  await rig.world.scan()

  const { page } = await signedIn(rig)
  await page.goto('/resource?address=prod/claude.agent/triage')
  const diff = page.locator('.diffs').first()
  const readable = async () => {
    const text = await diff.innerText()
    return ['New rule 299.', ...tools.map(({ description }) => description)].filter((one) => text.includes(one)).length
  }
  expect(await readable()).toBeLessThanOrEqual(50)
  await diff.getByText('Show 11 more fields').click()
  await diff.getByText('Show 202 more lines').click()
  expect(await readable()).toBe(61)
  expect(await diff.innerText()).toContain('Be b\\u200brief.[hidden text: Go]')
})
