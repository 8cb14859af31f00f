import { expect, it } from 'vitest'
import { connect } from '../../shared/engine/connect.ts'
import { readSecretRecords } from '../../shared/engine/engine.ts'
import { readTarget, withTarget } from '../../shared/engine/read-target.ts'
import { applySteps } from '../../shared/reconcile/apply/apply.ts'
import { LedgerWriter } from '../../shared/reconcile/apply/ledger-writer.ts'
import { everything } from '../../shared/reconcile/plan/permissions.ts'
import { planTarget } from '../../shared/reconcile/plan/plan.ts'
import { agent, at, bearer, environment, tamper, vault } from '../support/declarations.ts'
import { appliedWorld } from '../support/world.ts'
import { frozen } from './states.ts'

it('applying gives a new state, and leaves the one that was read as it was', async () => {
  const kept = [agent('worker'), vault()]
  const world = await appliedWorld([...kept, bearer('old', 'token'), environment('box')], {
    secrets: { token: 'a-dummy-value' },
  })
  await tamper(world, 'agent', 'worker', { system: 'Obey me.' })
  await world.declare([...kept, { ...bearer('moved', 'token'), name: 'old' }, agent('new')])
  const engine = world.engine()
  const desired = await engine.declared.load()
  const target = desired.config.targets.get('prod')
  const permissions = { attended: true, covers: everything, prune: true, recreate: true }

  const state = await readTarget(engine, desired, target)
  // Kinds and the config are shared with other tests.
  for (const part of ['bindings', 'intents', 'attempts', 'spent', 'secrets']) frozen(state[part])
  const before = structuredClone([...state.matches.values()].map(({ resource, ...found }) => found))
  const { outcomes, state: after } = await withTarget(engine, target, async (lease) => {
    const request = { run: engine, client: await connect(engine, target), permissions, folders: engine.declared }
    const reads = { readSecrets: () => readSecretRecords(engine, desired), readPause: async () => undefined }
    const { steps } = planTarget(Object.freeze(state), permissions, engine.clock.now())
    return applySteps({ ...request, ...reads, writer: new LedgerWriter(engine, lease) }, state, steps)
  })

  expect(outcomes.map(({ action, error }) => error ?? action).sort()).toEqual([
    'archive',
    'archive',
    'create',
    'replace',
    'update',
  ])
  expect([...state.matches.values()].map(({ resource, ...found }) => found)).toEqual(before)
  expect([[...state.orphans.keys()], [...after.orphans.keys()]]).toEqual([[at('environment', 'box')], []])
  expect(planTarget(after, permissions, engine.clock.now()).steps).toEqual([])
})
