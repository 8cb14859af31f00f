import { MINUTE } from '../scheduler.ts'
import type { Simulation } from '../simulation.ts'
import type { Check, Write } from './check.ts'

const PRUNE_GRACE = 15 * MINUTE

/** Promises 4, 12 and 13: nothing goes that any target declares, or that today's policy keeps. */
export class Removals implements Check {
  /** Set once anyone has passed `--recreate`, since what that replaces may be removed by a later run. */
  replacementAllowed = false

  constructor(private readonly simulation: Simulation) {}

  wrote(write: Write) {
    const { oracle, count } = this.simulation
    const { worker, method, name, row, before, after } = write
    if (row) return
    oracle.ended.add(name)
    count(worker.command ? 'pruned by apply' : 'pruned unattended')
    if (before.length - after.length > 1) oracle.fail('policy', `removing ${name} took others with it`)
    const isReplaced = this.#isReplaced(write)
    if (!isReplaced && !this.#mayPrune(write)) oracle.fail('policy', `${name} was removed`)
    const mayDelete = isReplaced
      ? this.simulation.project.setup.prune === 'delete'
      : oracle.revisions.orphanPoliciesSeenBy(worker, name).some(({ prune }) => prune === 'delete')
    if (method === 'DELETE' && !['route', 'guide'].includes(name) && !mayDelete)
      oracle.fail('policy', `${name} was deleted`)
  }

  #mayPrune({ worker, name }: Write) {
    const { oracle, scheduler } = this.simulation
    const { revisions } = oracle
    const { command, skew } = worker
    if (!revisions.sawDropped(worker, name)) return false
    if (command?.prune) return true
    const isAllowed = ({ mode, prune }) => prune && (command ? mode !== 'observe' : mode === 'auto')
    const hasWaited = command || scheduler.time + Math.max(skew, 0) - revisions.firstDropped(name) >= PRUNE_GRACE
    return hasWaited && revisions.orphanPoliciesSeenBy(worker, name).some(isAllowed)
  }

  #isReplaced({ worker, name, old }: Write) {
    const { oracle, project } = this.simulation
    const wasMoved = old.url && oracle.revisions.everDeclared(name).some(({ url }) => url !== old.url)
    return wasMoved && (project.setup.recreate || this.replacementAllowed || worker.command?.prune)
  }
}
