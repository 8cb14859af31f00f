import type { Catalog } from '../../core/catalog.ts'
import type { DesiredState } from '../../core/desired-state.ts'
import { type Problem, UserError } from '../../core/errors.ts'
import { readNewAntFiles } from '../ant/reader.ts'
import { checkBundle } from '../check/bundle.ts'
import type { Grant } from '../check/config.ts'
import type { Entry } from '../entry.ts'
import { readPlan } from '../terraform/plan.ts'
import { Disk } from '../tree/disk.ts'
import type { Project } from '../working-tree.ts'

export interface UpcomingOptions {
  dir: string
  catalog: Catalog
  bundle?: string
  terraformPlan?: { path: string; shownAs: string }
}

/**
 * The declarations as they will be once other tools have applied: with ant's new files, and with a Terraform plan in place
 * of its state. It is only for rules to check, since what is new has no id.
 */
export async function withUpcoming(
  { desired, config, projectConfig }: Project,
  { dir, catalog, bundle, terraformPlan }: UpcomingOptions,
): Promise<{ desired: DesiredState; problems: readonly Problem[] }> {
  const grants = [...projectConfig.grants.values()].filter(({ name }) => name === (bundle ?? name))
  const resources = new Map(desired.resources)
  const add = (grant: Grant, entries: readonly Entry[]): void => {
    const { declarations } = checkBundle({ entries, problems: [] }, grant, projectConfig, catalog)
    for (const { resource } of declarations) if (resource) resources.set(resource.address, resource)
  }
  for (const grant of grants.filter(({ format }) => format === 'ant' && config.rules.length > 0)) {
    add(grant, readNewAntFiles({ grant, config, catalog }, dir, new Disk()))
  }
  if (!terraformPlan) return { desired: { ...desired, resources }, problems: [] }

  const [grant, other] = grants.filter(({ format }) => format === 'terraform')
  if (!grant || other) throw new UserError('a plan is for one bundle with `format: terraform`: name it with --bundle')
  const { entries, problems } = await readPlan(terraformPlan.path, terraformPlan.shownAs, { grant, config, catalog })
  for (const [address, resource] of resources) if (resource.bundle === grant.name) resources.delete(address)
  add(grant, entries)
  return { desired: { ...desired, resources }, problems }
}
