import { Secret } from '../../shared/core/secret.ts'
import { apply } from '../../shared/usecases/commands/apply.ts'
import { revoke, rollback, setSecret } from '../../shared/usecases/commands/change-secret.ts'
import { pause, resume } from '../../shared/usecases/commands/controls.ts'
import { requestRevocation, requestRotation } from '../../shared/usecases/commands/request.ts'
import { planRotations, rotateNow } from '../../shared/usecases/commands/rotate-now.ts'
import { plan } from '../../shared/usecases/queries/plan.ts'
import { RESOURCES } from './project.ts'
import { APPLIES_TO, type Step } from './scenario.ts'
import { MINUTE } from './scheduler.ts'
import type { Simulation } from './simulation.ts'

/** Resolves to false where there is nothing for it to act on. */
type Action = (simulation: Simulation, choice: number) => unknown

const nth = <T>(items: readonly T[], choice: number) => items[choice % items.length]

/** Changes one declaration, and mostly pushes at once. */
const editing =
  (suits: (name: string) => boolean, change: (simulation: Simulation, name: string) => void): Action =>
  (simulation, choice) => {
    const name = nth([...simulation.project.declared.keys()].filter(suits), choice)
    if (!name) return false
    change(simulation, name)
    return choice >= 50 || simulation.push()
  }

const byHand =
  (verb: string): Action =>
  async ({ platforms, oracle }, choice) => {
    const before = platforms.rows
    const row = nth(
      before.filter(({ name }) => APPLIES_TO[verb]?.includes(name) ?? (RESOURCES[name] && name !== 'sealed')),
      choice,
    )
    if (!row) return false
    await platforms[verb](row)
    for (const { id, name } of before) if (!platforms.rows.some((left) => left.id === id)) oracle.ended.add(name)
    return true
  }

const onSecret =
  (verb: string, work: (engine, name: string, simulation: Simulation, choice: number) => Promise<unknown>): Action =>
  (simulation, choice) => {
    const { secret } = simulation.project
    return secret !== undefined && simulation.command({ verb }, (engine) => work(engine, secret, simulation, choice))
  }

const amend = (field: string, prefix: string) => (simulation: Simulation, name: string) => {
  const { declared } = simulation.project
  declared.set(name, { ...declared.get(name), [field]: `${prefix}${simulation.serial()}` })
}

export function applying(simulation: Simulation, flags: { prune: boolean; recreate: boolean }) {
  simulation.push({ quietly: true })
  simulation.oracle.replacementAllowed ||= flags.recreate
  simulation.command({ verb: 'apply', ...flags }, async (engine) => apply(engine, await plan(engine, flags)))
}

export const ACTIONS: Record<Step['action'], Action> = {
  schedule: (simulation) => simulation.schedule(),
  async wait(simulation, choice) {
    await simulation.scheduler.pass(nth([2, 11, 16, 16, 45, 25 * 60], choice) * MINUTE)
    simulation.schedule()
  },
  apply: (simulation, choice) => applying(simulation, { prune: choice % 3 === 1, recreate: choice % 4 === 1 }),

  edit: editing((name) => name !== 'sealed' && name !== 'watched', amend('note', 'edit-')),
  move: editing((name) => APPLIES_TO.move.includes(name), amend('url', 'https://mcp.example.com/')),
  undeclare: editing(
    () => true,
    ({ project }, name) => project.undeclare(name),
  ),
  redeclare(simulation) {
    for (const name of simulation.project.setup.resources) simulation.project.declare(name)
    simulation.push()
  },
  bump(simulation) {
    simulation.project.version++
    return simulation.project.secret !== undefined && simulation.push()
  },
  pushBroken: (simulation, choice) => simulation.pushBroken(choice % 2 === 0),
  pushEmpty: (simulation, choice) => simulation.pushEmpty(choice % 2 === 0),

  tamper: byHand('tamper'),
  archive: byHand('archive'),
  delete: byHand('delete'),
  overwrite: byHand('overwrite'),
  redirect: byHand('redirect'),

  set: (simulation, choice) =>
    simulation.project.source !== 'halos' &&
    onSecret('set', (engine, name) => setSecret(engine, { name }, new Secret(simulation.newValue(choice % 2 === 1))))(
      simulation,
      choice,
    ),
  async store(simulation, choice) {
    if (!simulation.project.secret || simulation.project.source === 'halos') return false
    await simulation.supply(simulation.location, simulation.newValue(choice % 2 === 1))
    return simulation.queues.send([{ type: 'rotate', scope: '*', location: simulation.location, trace: 'store' }])
  },
  rotate: onSecret('rotate', async (engine, name) => rotateNow(engine, await planRotations(engine, { name }))),
  rollback: onSecret('rollback', (engine, name) => rollback(engine, { name })),
  revoke: onSecret('revoke', (engine, name) => revoke(engine, { name }, 'It leaked.')),
  request: onSecret('request', (engine, name, { oracle }, choice) => {
    if (choice % 2 === 0) return requestRotation(engine, { name })
    oracle.leakReported()
    return requestRevocation(engine, { name }, 'It leaked.')
  }),

  pause: (simulation) =>
    simulation.command({ verb: 'pause' }, async (engine) => {
      const resumes = simulation.resumes
      await pause(engine)
      const isSure = resumes === simulation.resumes && !simulation.isRunning('resume')
      if (isSure) simulation.oracle.pausedAt = Math.min(simulation.oracle.pausedAt, simulation.scheduler.time)
    }),
  resume(simulation) {
    simulation.oracle.pausedAt = Number.POSITIVE_INFINITY
    simulation.command({ verb: 'resume' }, (engine) => resume(engine).finally(() => simulation.resumes++))
  },
}
