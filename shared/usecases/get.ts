import { isFields, mapValues, own } from '../core/data.ts'
import { UserError } from '../core/errors.ts'
import type { Config, Target } from '../core/estate.ts'
import { mask } from '../core/mask.ts'
import type { Redactor } from '../core/redactor.ts'
import { suggest } from '../declared/nearest.ts'
import { connect } from './connect.ts'
import { type Engine, targetNamed } from './engine.ts'

export interface Question {
  query: string
  argument?: string
  /** Needed only where several targets answer the query. */
  target?: string
}

/** Read-only data from a platform, with credentials masked. */
export async function get(engine: Engine, question: Question): Promise<unknown> {
  const { query: name, argument } = question
  const target = targetFor(await engine.declared.config(), engine, question)
  const { queries } = target.platform
  const query = own(queries, name)
  if (!query) throw new UserError(`${target.name} has no query ${name}: ${suggest(name, Object.keys(queries))}`)
  if (argument !== undefined && !query.argument) throw new UserError(`${name} takes no argument: leave it out`)
  return scrubbed(mask(await query.run(await connect(engine, target), argument)), engine.redactor)
}

function targetFor(config: Config, { catalog }: Engine, { query, target }: Question): Target {
  if (target !== undefined) return targetNamed(config, target)
  const [only, ...others] = [...config.targets.values()].filter(({ platform }) => own(platform.queries, query))
  if (only && others.length === 0) return only
  if (only) {
    const names = [only, ...others].map(({ name }) => name).join(', ')
    throw new UserError(`several targets answer ${query} (${names}): say which with --target`)
  }
  const platforms = [...catalog.platforms.values()]
  const platform = platforms.find(({ queries }) => own(queries, query))
  if (platform) throw new UserError(`${query} is a query of ${platform.name}: add such a target to driftwarden.yaml`)
  const known = platforms.flatMap(({ queries }) => Object.keys(queries))
  throw new UserError(`there is no query ${query}: ${suggest(query, known)}`)
}

/** A platform may echo the credential that it was called with, in a shape that masking does not know. */
function scrubbed(value: unknown, redactor: Redactor): unknown {
  if (typeof value === 'string') return redactor.scrub(value)
  if (Array.isArray(value)) return value.map((item) => scrubbed(item, redactor))
  return isFields(value) ? mapValues(value, (field) => scrubbed(field, redactor)) : value
}
