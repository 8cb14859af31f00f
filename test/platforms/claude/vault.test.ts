import { expect, it } from 'vitest'
import { claude } from '../../../shared/platforms/claude/platform.ts'
import { createWorld } from '../../support/world.ts'
import { describeKind } from '../kind-suite.ts'
import { label, metadata, shape } from './arbitraries.ts'
import { edits, metadataTampers } from './tampering.ts'

const edit = edits('vaults')

describeKind({
  platform: claude,
  kind: 'claude.vault',
  spec: { display_name: 'Team', metadata: { team: 'platform' } },
  tampers: [{ path: 'display_name', severity: 'low', tamper: edit({ display_name: 'x' }) }, ...metadataTampers(edit)],
  specs: shape({}, { display_name: label, metadata }),
})

it('takes a metadata key such as __proto__ as data', async () => {
  const world = await createWorld()
  await world.declare('kind: claude.vault\nname: team\nspec: { metadata: { __proto__: mine } }\n')
  await world.apply()
  expect(Object.entries(world.sandbox.claude.all('vaults')[0].metadata)).toContainEqual(['__proto__', 'mine'])
  expect(await world.drift()).toEqual([])
})
