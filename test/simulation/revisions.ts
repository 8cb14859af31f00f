import type { Policy, Project } from './project.ts'
import type { Declared } from './resources.ts'
import type { Scheduler, Worker } from './scheduler.ts'

/** What was pushed in place of the main bundle. `blank` declares nothing, and was not said to be meant so. */
export type Mishap = 'broken' | 'blank' | 'emptied'

interface Revision {
  from: number
  until: number
  declared: Map<string, Declared>
  override: Policy
  mishap?: Mishap
}

/** Everything that has been pushed. A worker may go by any revision that was the newest while it ran. */
export class Revisions {
  readonly #all: Revision[] = []

  constructor(
    private readonly scheduler: Scheduler,
    private readonly project: Project,
  ) {}

  pushed(mishap?: Mishap) {
    const { project } = this
    const last = this.#all.at(-1)
    const from = this.scheduler.time
    if (last) last.until = from
    const declared = mishap ? [...last.declared].filter(([name]) => !this.#isMain(name)) : project.declared
    const { override } = mishap ? last : project
    this.#all.push({ from, until: Number.POSITIVE_INFINITY, declared: new Map(declared), override, mishap })
  }

  /** By name, what the last push declared. */
  get newest() {
    return this.#all.at(-1).declared
  }

  get override() {
    return this.#all.at(-1).override
  }

  policiesSeenBy(worker: Worker, name: string) {
    return this.#seenBy(worker).map(({ override }) => this.project.policyOf(name, override))
  }

  /** Once a declaration has gone, `observe` or `prune: false` in the config outranks what it said itself. */
  orphanPoliciesSeenBy(worker: Worker, name: string) {
    return this.#seenBy(worker).map(({ override }) => ({
      ...this.project.policyOf(name, override),
      ...(override.mode === 'observe' && { mode: 'observe' }),
      ...(override.prune === false && { prune: false }),
    }))
  }

  sawDropped(worker: Worker, name: string) {
    const isMeant = ({ mishap }: Revision) => mishap !== 'blank' || !this.#isMain(name) || worker.command?.prune
    return this.#seenBy(worker).some((revision) => this.#drops(revision, name) && isMeant(revision))
  }

  sawEmptied(worker: Worker) {
    return this.#seenBy(worker).some(({ mishap }) => mishap === 'blank' || mishap === 'emptied')
  }

  firstDropped(name: string) {
    return this.#all.find((revision) => this.#drops(revision, name))?.from
  }

  everDeclared(name: string) {
    return this.#all.flatMap(({ declared }) => declared.get(name) ?? [])
  }

  #drops({ declared, mishap }: Revision, name: string) {
    return !declared.has(name) && !(mishap === 'broken' && this.#isMain(name))
  }

  #isMain(name: string) {
    return this.project.bundleOf(name) === this.project.bundle
  }

  #seenBy({ startedAt }: Worker) {
    return this.#all.filter(({ until }) => until >= startedAt)
  }
}
