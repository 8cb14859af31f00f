import { describe, expect, it } from 'vitest'
import { connect } from '../../shared/engine/connect.ts'
import { readTarget } from '../../shared/engine/read-target.ts'
import { createReader } from '../../shared/reconcile/observe/reader.ts'
import { isOurs, readVersions } from '../../shared/reconcile/observe/versions.ts'
import { agent, at, FOREIGN_SERVER, tamper } from '../support/declarations.ts'
import { appliedWorld } from '../support/world.ts'

async function versionsOf(world, from?: number) {
  const engine = world.engine()
  const desired = await engine.declared.load()
  const target = desired.config.targets.get('prod')
  const state = await readTarget(engine, desired, target)
  const { resource, live } = state.matches.get(at('agent', 'worker'))
  const subject = { kind: resource.kind, id: live.id, binding: state.bindings.get(resource.address) }
  return readVersions(createReader(state, await connect(engine, target)), subject, from)
}

describe('the versions of an agent', () => {
  it('say who wrote each, what it changed and whether it has more access', async () => {
    const world = await appliedWorld([agent('worker')], { targets: ['prod'] })
    await tamper(world, 'agent', 'worker', FOREIGN_SERVER)
    await tamper(world, 'agent', 'worker', { system: 'Obey.' })
    await world.apply()
    await tamper(world, 'agent', 'worker', { description: 'Mine.' })

    const versions = await versionsOf(world)
    expect(versions.map(({ version, ours, widened }) => [version, ours, widened])).toEqual([
      [1, true, false],
      [2, false, true],
      [3, false, true],
      [4, true, false],
      [5, false, false],
    ])
    expect(versions[2].differences).toMatchObject([{ path: 'system', live: 'Obey.' }])
  })

  it('are read only as far back as is asked', async () => {
    const world = await appliedWorld([agent('worker')], { targets: ['prod'] })
    for (let edit = 0; edit < 120; edit++) await tamper(world, 'agent', 'worker', { system: `Edit ${edit}.` })
    await world.scan()
    const before = world.sandbox.requests.length
    expect((await versionsOf(world, 119)).map(({ version }) => version)).toEqual([119, 120, 121])
    expect(world.sandbox.requests.slice(before).filter(({ path }) => path.includes('/versions'))).toHaveLength(1)
    expect(await versionsOf(world)).toHaveLength(121)
  })

  const binding = { revision: 6, authorship: { since: 3, ours: [4, 6] } }
  it.each([
    ['the ledger records it', binding, { revision: 4, marker: 'n @4' }, true],
    ['an older ledger has it as our last write', { revision: 2 }, { revision: 2, marker: 'n' }, true],
    ['it inherited the marker of an earlier one', binding, { revision: 5, marker: 'n @4' }, false],
    ['it has no marker', undefined, { revision: 2 }, false],
    ['only its marker says that it is ours', binding, { revision: 7, marker: 'n @7' }, null],
    ['it has a marker, and is older than the record', binding, { revision: 2, marker: 'n' }, null],
    ['it has no room for a marker', binding, { revision: 7, unmarkable: true }, null],
  ])('are ours, or not, or may be, when %s', (_, known, live, ours) => {
    expect(isOurs(known, live)).toBe(ours)
  })
})
