import type { Catalog } from '../../core/catalog.ts'
import type { DesiredState } from '../../core/desired-state.ts'
import type { Problem } from '../../core/errors.ts'
import { type CheckedBundle, checkBundle } from '../check/bundle.ts'
import type { Grant, ProjectConfig } from '../check/config.ts'
import { inOrder } from '../entry.ts'
import { isBlank, NO_REVISION, type Revision, refusedRevision } from '../stored/revision.ts'
import { type Candidate, compose } from './compose.ts'
import { link, problemsOf } from './link.ts'

export type Revisions = ReadonlyMap<string, Revision>

export interface Inputs {
  projectConfig: ProjectConfig
  configProblems: readonly Problem[]
  newest: Revisions
  lastGood: Revisions
  allowEmpty: boolean
}

/** Checks and composes revisions. It repeats no check, and gives the same object for as long as the same is in force. */
export class Composer {
  readonly #catalog: Catalog
  #projectConfig: ProjectConfig | undefined
  #checked = new Map<string, CheckedBundle>()
  #last: { asked: string; answered: string; desired: DesiredState } | undefined

  constructor(catalog: Catalog) {
    this.#catalog = catalog
  }

  desired({ projectConfig, configProblems, newest, lastGood, allowEmpty }: Inputs): DesiredState {
    this.#useConfig(projectConfig)
    const bundles = [...projectConfig.grants.values()].map((grant) => ({
      grant,
      now: newest.get(grant.name) ?? NO_REVISION,
      before: lastGood.get(grant.name) ?? NO_REVISION,
    }))
    const asked = JSON.stringify([configProblems, allowEmpty, bundles.map(({ now, before }) => [now.key, before.key])])
    if (this.#last?.asked === asked) return this.#last.desired

    const live = new Set(bundles.flatMap(({ grant, now, before }) => [now, before].map((one) => memoKey(grant, one))))
    this.#checked = new Map([...this.#checked].filter(([key]) => live.has(key)))
    const candidates = bundles.map(({ grant, now, before }): [string, Candidate] => {
      // An unchanged revision stands in for its stored copy, which then need not be parsed.
      const changed = now.hash !== before.hash || now.contents().problems.length > 0
      // A bundle that is suddenly empty is more likely a bad checkout than a wish to remove all that it declared.
      const emptied = changed && !allowEmpty && isBlank(now) && !now.contents().emptied && !isBlank(before)
      const checked = this.#check(emptied ? emptyRevision(grant) : now, grant, projectConfig)
      const isCopy = !changed && checked.problems.length === 0
      const lastGood = (): CheckedBundle => this.#check(isCopy ? now : before, grant, projectConfig)
      return [grant.name, { newest: checked, lastGood, changed }]
    })

    const composition = compose(new Map(candidates))
    const inForce = bundles.map(({ grant, now, before }) => (composition.broken.has(grant.name) ? before : now).key)
    const answered = JSON.stringify([configProblems, inForce, [...composition.broken]])
    const same = this.#last?.answered === answered ? this.#last.desired : undefined
    const desired = same ?? { config: projectConfig.config, ...composition, configProblems }
    this.#last = { asked, answered, desired }
    return desired
  }

  /** Every problem of these revisions, with none that only follows from another. */
  problems(projectConfig: ProjectConfig, revisions: Revisions): Problem[] {
    this.#useConfig(projectConfig)
    const grants = [...projectConfig.grants.values()]
    const checked = grants.map((grant) => this.#check(revisions.get(grant.name) ?? NO_REVISION, grant, projectConfig))
    const { conflicts } = link(new Map(checked.map((bundle) => [bundle.scope.grant.name, bundle])))
    return inOrder([...checked.flatMap(({ problems }) => problems), ...conflicts.flatMap(problemsOf)])
  }

  #useConfig(projectConfig: ProjectConfig): void {
    if (projectConfig === this.#projectConfig) return
    this.#projectConfig = projectConfig
    this.#checked.clear()
    this.#last = undefined
  }

  #check(revision: Revision, grant: Grant, projectConfig: ProjectConfig): CheckedBundle {
    const key = memoKey(grant, revision)
    const checked = this.#checked.get(key) ?? checkBundle(revision.contents(), grant, projectConfig, this.#catalog)
    this.#checked.set(key, checked)
    return checked
  }
}

function memoKey(grant: Grant, revision: Revision): string {
  return `${grant.name}/${revision.key}`
}

function emptyRevision({ name, path, format }: Grant): Revision {
  const advice = format ? 'take the bundle out of driftwarden.yaml' : 'run `driftwarden apply --prune`'
  const message = `bundle ${name} no longer declares anything: restore it, or if that is meant ${advice}`
  return refusedRevision(path, message)
}
