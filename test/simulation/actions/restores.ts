import { inForce } from '../../../shared/declared/declared-store.ts'
import { pageAt } from '../../../shared/ledger/page-keys.ts'
import { pause, resume } from '../../../shared/usecases/commands/controls.ts'
import { migrate } from '../../../shared/usecases/commands/migrate.ts'
import { planRecovery, recover } from '../../../shared/usecases/commands/recover.ts'
import { planSecretRecovery, recoverSecrets } from '../../../shared/usecases/commands/recover-secrets.ts'
import { Host } from '../host.ts'
import type { Simulation } from '../simulation.ts'
import { State } from '../state.ts'
import { type Action, nth } from './action.ts'

/** The start of the keys that are put back, and whether the secret store is too. */
const PARTS = [
  { prefix: '' },
  { prefix: 'ledger/bundles/' },
  { prefix: '', store: true },
  { prefix: 'ledger/targets/' },
  { prefix: 'ledger/service' },
  { store: true },
]

const sectionOf = (key: string) => key.split(/[/.]/)[1]

/** The runbook, by someone who confirms each match. */
export async function recovering(simulation: Simulation) {
  await simulation.insist({ verb: 'pause' }, (engine) => pause(engine))
  await simulation.insist({ verb: 'recover' }, async (engine) => {
    const plan = await planRecovery(engine)
    const pages = await recover(engine, plan, new Set(plan.bindings.map(({ address }) => address)))
    const disputed = (await planSecretRecovery(engine, {})).map(({ address }) => address)
    const { secrets = [] } = disputed.length > 0 ? await recoverSecrets(engine, disputed) : {}
    for (const { state } of pages.pages) simulation.count(`${state} page rebuilt`)
    for (const { outcome } of secrets) simulation.count(`secret recovered: ${outcome}`)
    const advice = simulation.project.source === 'oauth2' ? /secret set|expiry is not on record/ : /secret set/
    simulation.needsNewValue ||= secrets.some(({ message }) => advice.test(message))
    return { pages, secrets }
  })
  simulation.oracle.permissions.pauses.clear()
  await simulation.insist({ verb: 'resume' }, (engine) => resume(engine))
}

/** Either someone follows the runbook at once, or the service meets the state as it is. */
async function afterwards(simulation: Simulation, isCareful: boolean) {
  const { oracle, platforms, state } = simulation
  const stored = state.store.values().join()
  if (oracle.lost.has('bundles'))
    for (const token of platforms.liveTokens) if (!stored.includes(token)) oracle.untraceable.add(token)
  if (oracle.lost.has('targets')) oracle.unbound.add('sealed')
  simulation.needsRecovery = true
  simulation.push({ quietly: true })
  if (isCareful) await recovering(simulation)
  simulation.schedule()
}

/** What happens to the bucket and the secret store. Nothing runs at that moment, as the runbook asks. */
export const RESTORES = {
  async restore(simulation, choice) {
    await simulation.drain()
    const { oracle, state } = simulation
    const { objects, kept } = state.memory
    const { prefix, store } = nth(PARTS, choice)
    // The last is of the moment before this step, and would change little.
    const backup = state.backups.at(-2 - Math.floor(choice / 12)) ?? state.backups[Number(state.backups.length > 2)]
    const keys = new Set(
      [...objects.keys(), ...backup.objects.keys()].filter((key) => prefix !== undefined && key.startsWith(prefix)),
    )
    // As the runbook has it, chunks go back with any part of the ledger.
    if (prefix !== undefined)
      for (const [key, chunk] of backup.objects) if (key.startsWith('ledger/chunks/')) objects.set(key, chunk)
    for (const key of keys) {
      const object = backup.objects.get(key)
      if (object === objects.get(key)) continue
      if (object) objects.set(key, object)
      else objects.delete(key)
      if (!pageAt(key)) continue
      kept.delete(key)
      oracle.lost.add(sectionOf(key))
      oracle.rewound(key, state.page(key))
    }
    if (store) {
      state.store.restore(backup.secrets)
      if (!backup.secrets.has('internal/fingerprint-key')) oracle.lost.add('key')
      if (prefix === undefined) simulation.needsNewValue = true
      else oracle.restoredAt = simulation.scheduler.time
    }
    await afterwards(simulation, choice % 12 < 6)
  },
  /** A page is cut short. Mostly the bucket has its earlier versions. */
  async damage(simulation, choice) {
    await simulation.drain()
    const { oracle, state } = simulation
    const { objects, kept } = state.memory
    const key = nth([...objects.keys()].filter((key) => pageAt(key) && state.page(key)).sort(), choice)
    if (!key) return false
    const isLost = choice >= 45
    if (isLost) kept.delete(key)
    if (isLost) oracle.lost.add(sectionOf(key))
    const [earlier] = kept.get(key) ?? []
    oracle.rewound(key, earlier && { ...JSON.parse(state.whole(key, String(earlier))), requests: [] })
    simulation.publish(key, '{"format":2,"wri')
    await afterwards(simulation, choice % 10 < 5)
  },
  recover: (simulation) => simulation.needsRecovery && recovering(simulation),
  async migrate(simulation) {
    if (simulation.hasMigrated || simulation.needsRecovery) return false
    simulation.push({ quietly: true })
    await simulation.drain()
    const [from, to] = [simulation.state, new State(simulation.scheduler)]
    const readSecrets = async () =>
      [...from.store.secrets].map(([location, { current, versions }]) => ({
        location,
        current,
        versions: [...versions.values()],
      }))
    const isDone = await simulation.insist({ verb: 'migrate' }, async (local, worker) => {
      const loaded = await local.declared.loadAll()
      const bundles = new Map([...inForce(loaded)].map(([name, revision]) => [name, { revision, folders: new Map() }]))
      const project = { configEntry: loaded.projectConfig.entry, bundles }
      const stack = new Host(simulation, to).engineFor(worker, {})
      return migrate({ local, stack, name: 'stack', project, readSecrets })
    })
    if (!isDone) return simulation.oracle.fail('convergence', 'migrate never finishes')
    Object.assign(simulation, { state: to, hasMigrated: true }).restart()
    simulation.push()
  },
} satisfies Record<string, Action>
