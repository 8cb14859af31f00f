import type { Policy } from '../project.ts'
import { RESOURCES } from '../resources.ts'
import { APPLIES_TO } from '../scenario.ts'
import type { Simulation } from '../simulation.ts'
import { type Action, nth } from './action.ts'

const OVERRIDES: Policy[] = [{ prune: false }, { mode: 'observe' }, { prune: true }, { mode: 'manual' }, {}]

/** Changes one declaration, and mostly pushes at once. */
const editing =
  (suits: (name: string) => boolean, change: (simulation: Simulation, name: string) => void): Action =>
  (simulation, choice) => {
    const name = nth([...simulation.project.declared.keys()].filter(suits), choice)
    if (!name) return false
    change(simulation, name)
    return choice >= 50 || simulation.push()
  }

const amend = (field: string, prefix: string) => (simulation: Simulation, name: string) => {
  const { declared } = simulation.project
  declared.set(name, { ...declared.get(name), [field]: `${prefix}${simulation.serial()}` })
}

export function redeclare(simulation: Simulation, { quietly = false } = {}) {
  for (const name of simulation.project.setup.resources) simulation.project.declare(name)
  simulation.push({ quietly })
}

/** What a team does to its files. */
export const EDITS = {
  edit: editing((name) => !['sealed', 'watched', 'guide'].includes(name), amend('note', 'edit-')),
  move: editing((name) => APPLIES_TO.move.includes(name), amend('url', 'https://mcp.example.com/')),
  // Nothing of ours could make the skill anew.
  undeclare: editing(
    (name) => name !== 'guide',
    ({ project }, name) => project.undeclare(name),
  ),
  redeclare: (simulation) => redeclare(simulation),
  bump(simulation) {
    simulation.project.version++
    simulation.push()
  },
  pushBroken: (simulation, choice) => simulation.pushBroken(choice % 2 === 0),
  pushEmpty: (simulation, choice) =>
    !simulation.project.declared.has('guide') && simulation.pushEmpty(choice % 2 === 0),

  changePolicy(simulation, choice) {
    const { project, oracle } = simulation
    project.override = nth(OVERRIDES, choice)
    // An orphan that was only observed leaves the ledger.
    if (project.override.mode === 'observe') for (const name of project.setup.resources) oracle.unbound.add(name)
    simulation.push()
  },
  rename: editing(
    (name) => RESOURCES[name].collection !== undefined,
    ({ project }, name) => project.rename(name),
  ),
  renameSecret(simulation) {
    const { oracle, platforms, project, state } = simulation
    // With its record lost, nothing leads from the new name to what the store has under the old one.
    if (
      oracle.lost.has('bundles') &&
      !state.page(`ledger/bundles/${project.bundle}.json`)?.secrets[project.secretAddress]
    )
      for (const token of platforms.liveTokens) oracle.untraceable.add(token)
    simulation.project.renameSecret()
    simulation.push()
  },
  /** The secret gets a new name and a mistyped `moved_from`, or its bundle is renamed. */
  async abandonSecret(simulation, choice) {
    const { project, oracle } = simulation
    if (project.source === 'supplied') return false
    if (choice % 2 === 0) project.secret = { name: `token-${simulation.serial()}`, movedFrom: 'mistyped' }
    else {
      project.bundle = `team-${simulation.serial()}`
      await simulation.supplyIssuerCredentials()
      for (const name of project.setup.resources) oracle.unbound.add(name)
    }
    simulation.push()
  },
  /** Two targets do not share a lease, so it waits until neither may be creating it. */
  async handOver(simulation) {
    const { project, platforms, oracle } = simulation
    if (!project.setup.twin) return false
    await simulation.drain()
    if (platforms.named('notes').length === 0) return false
    project.handOver('notes')
    oracle.handedOver.add('notes')
    oracle.unbound.add('notes')
    simulation.push()
  },
} satisfies Record<string, Action>
