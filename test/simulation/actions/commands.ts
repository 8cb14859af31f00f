import { Secret } from '../../../shared/core/secret.ts'
import { apply } from '../../../shared/usecases/commands/apply.ts'
import { revoke, rollback, setSecret } from '../../../shared/usecases/commands/change-secret.ts'
import { pause, resume, silence } from '../../../shared/usecases/commands/controls.ts'
import { requestReconcile, requestRevocation, requestRotation } from '../../../shared/usecases/commands/request.ts'
import { planRotations, rotateNow } from '../../../shared/usecases/commands/rotate-now.ts'
import { plan } from '../../../shared/usecases/queries/plan.ts'
import { MINUTE } from '../scheduler.ts'
import type { Simulation } from '../simulation.ts'
import { type Action, nth } from './action.ts'

const SILENCE = 30 * MINUTE

const onSecret =
  (verb: string, work: (engine, name: string, simulation: Simulation, choice: number) => Promise<unknown>): Action =>
  (simulation, choice) => {
    const { secretAddress } = simulation.project
    simulation.command({ verb }, (engine) => work(engine, secretAddress, simulation, choice))
  }

export function applying(simulation: Simulation, flags: { prune: boolean; recreate: boolean }) {
  simulation.push({ quietly: true })
  simulation.oracle.removals.replacementAllowed ||= flags.recreate
  simulation.command({ verb: 'apply', ...flags }, async (engine) => apply(engine, await plan(engine, flags)))
}

const targetsOf = ({ project }: Simulation) => Object.keys(project.config().targets)

/** What people ask of Driftwarden, at the command line or through the API. */
export const COMMANDS = {
  apply: (simulation, choice) => applying(simulation, { prune: choice % 3 === 1, recreate: choice % 4 === 1 }),

  set: (simulation, choice) =>
    simulation.project.source !== 'halos' &&
    onSecret('set', (engine, name) => setSecret(engine, { name }, new Secret(simulation.newValue(choice % 2 === 1))))(
      simulation,
      choice,
    ),
  async store(simulation, choice) {
    const { source, location } = simulation.project
    if (source === 'halos') return false
    await simulation.supply(location, simulation.newValue(choice % 2 === 1))
    return simulation.queues.send([{ type: 'rotate', scope: '*', location, trace: 'store' }])
  },
  rotate: onSecret('rotate', async (engine, name) => rotateNow(engine, await planRotations(engine, { name }))),
  rollback: onSecret('rollback', (engine, name) => rollback(engine, { name })),
  revoke: onSecret('revoke', (engine, name) => revoke(engine, { name }, 'It leaked.')),
  request: onSecret('request', async (engine, name, { oracle }, choice) => {
    if (choice % 2 === 0) return oracle.requests.accepted(await requestRotation(engine, { name }))
    oracle.secrets.leakReported()
    return oracle.requests.accepted(await requestRevocation(engine, { name }, 'It leaked.'))
  }),
  requestReconcile(simulation, choice) {
    const { project, oracle } = simulation
    const address = nth(
      [...project.setup.resources.map((name) => project.addressOf(name)), ...targetsOf(simulation)],
      choice,
    )
    simulation.command({ verb: 'request' }, async (engine) =>
      oracle.requests.accepted(await requestReconcile(engine, address)),
    )
  },

  pause(simulation, choice) {
    const { pauses } = simulation.oracle.permissions
    const target = choice % 2 === 0 ? undefined : nth(targetsOf(simulation), choice >> 1)
    simulation.command({ verb: 'pause' }, async (engine) => {
      const resumes = simulation.resumes
      await pause(engine, target)
      const isSure = resumes === simulation.resumes && !simulation.isRunning('resume')
      if (isSure && !pauses.has(target ?? '*')) pauses.set(target ?? '*', simulation.scheduler.time)
    })
  },
  /** Every pause, only the one on the whole service, or one target's. */
  resume(simulation, choice) {
    const { pauses } = simulation.oracle.permissions
    const scope = nth([undefined, '*', '*', nth(targetsOf(simulation), choice >> 2)], choice)
    if (scope) pauses.delete(scope)
    else pauses.clear()
    const keepTargets = scope === '*'
    simulation.command({ verb: 'resume' }, (engine) =>
      resume(engine, keepTargets ? undefined : scope, { keepTargets }).finally(() => simulation.resumes++),
    )
  },
  silence(simulation, choice) {
    const { oracle, scheduler, project } = simulation
    const address = nth([...targetsOf(simulation), project.bundle], choice)
    const until = scheduler.time + SILENCE
    if (oracle.alerts.silences.has(address)) return false
    oracle.alerts.silences.set(address, { from: Number.POSITIVE_INFINITY, until })
    simulation.command({ verb: 'silence' }, async (engine) => {
      await silence(engine, address, new Date(until), 'Known.')
      oracle.alerts.silences.set(address, { from: scheduler.time, until })
    })
  },
} satisfies Record<string, Action>
