import { type Address, addressOf, isOfKind, parseAddress } from '../../core/address.ts'
import type { Catalog } from '../../core/catalog.ts'
import { isFields, mapValues, own } from '../../core/data.ts'
import type { Config, Target } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import { mask } from '../../core/mask.ts'
import type { Redactor } from '../../core/redactor.ts'
import { suggest } from '../../declared/nearest.ts'
import { connect } from '../../engine/connect.ts'
import { type Engine, readSecretRecords, targetNamed } from '../../engine/engine.ts'
import { valueFinder } from '../../engine/value-digests.ts'
import { openFindings } from '../../ledger/journal.ts'
import { targetPage } from '../../ledger/page.ts'

export interface Question {
  query: string
  /** Where that is the id of a resource, its address will do, and then names the target too. */
  argument?: string
  /** Needed only where several targets answer the query. */
  target?: string
}

/** Read-only data from a platform, with credentials masked. */
export async function get(engine: Engine, given: Question): Promise<unknown> {
  const question = await byId(engine, given)
  const { query: name, argument } = question
  const target = targetFor(await engine.declared.config(), engine, question)
  const { queries } = target.platform
  const query = own(queries, name)
  if (!query) throw new UserError(`${target.name} has no query ${name}: ${suggest(name, Object.keys(queries))}`)
  if (argument !== undefined && !query.argument) throw new UserError(`${name} takes no argument: leave it out`)
  const answer = await query.run(await connect(engine, target), argument)
  const values = await valueFinder(engine, await readSecretRecords(engine, await engine.declared.load()))
  return scrubbed(mask(values.hide(answer)), engine.redactor)
}

/** The same question, with an id and a target in place of an address. */
async function byId(engine: Engine, question: Question): Promise<Question> {
  const { query, argument = '' } = question
  const kind = kindAskedAbout(engine.catalog, query)
  if (!kind || !argument.includes('/')) return question
  const address = argument.normalize()
  const { name: target } = targetNamed(await engine.declared.config(), parseAddress(address).scope)
  if (target !== (question.target ?? target)) {
    throw new UserError(`${address} is on ${target}, and not on ${question.target}: leave out --target`)
  }
  if (!isOfKind(address, kind)) {
    throw new UserError(
      `${query} is about a ${kind}: give an id, or an address such as ${addressOf(target, kind, 'NAME')}`,
    )
  }
  return { query, target, argument: await idAt(engine, address) }
}

/** `claude.agent`, for a query of Claude whose argument is `<agent-id>`. */
function kindAskedAbout({ platforms }: Catalog, query: string): string | undefined {
  const isArgument = (kind: string, argument = ''): boolean => argument.slice(1, -1) === `${kind.split('.')[1]}-id`
  return [...platforms.values()]
    .flatMap(({ kinds, queries }) => kinds.filter(({ name }) => isArgument(name, own(queries, query)?.argument)))
    .at(0)?.name
}

/** An archived resource keeps its id, and so its versions and runs can still be asked for. */
async function idAt({ declared, ledger }: Engine, address: Address): Promise<string> {
  const { scope, kind, name } = parseAddress(address)
  const [{ resources }, page] = await Promise.all([declared.load(), ledger.read(targetPage(scope))])
  const resource = resources.get(address)
  const binding = page.bindings.get(address)
  // An `id:` that has changed since the binding was made outranks it.
  const id = resource?.id === binding?.declaredId ? binding?.id : (resource?.id ?? binding?.id)
  if (id !== undefined) return id
  if (resource)
    throw new UserError(`${address} has no live id yet: run \`driftwarden scan\`, or \`apply\` to create it`)
  // What nobody has declared is reported under an address that ends in its id.
  if (openFindings(page).some((finding) => finding.address === address)) return name
  const known = [...new Set([...resources.keys(), ...page.bindings.keys()])].filter((one) => isOfKind(one, kind))
  throw new UserError(`nothing has the address ${address}: ${suggest(address, known, 'give its id')}`)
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
