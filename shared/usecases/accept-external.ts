import type { Accepted } from '../adoption/accept/accepted.ts'
import { UserError } from '../core/errors.ts'
import type { Estate, Resource } from '../core/estate.ts'
import type { External } from '../core/external.ts'
import { TOOLS } from '../core/external.ts'
import { printable, someOf } from '../core/text.ts'
import { toChange } from '../drift/changes.ts'
import { unattended } from '../reconcile/decide/mandate.ts'
import { asMatching, assess } from '../reconcile/survey/assess.ts'
import { noteExternal } from '../reconcile/survey/match.ts'
import { Bookkeeper } from '../reconcile/write/bookkeeper.ts'
import type { Engine } from './engine.ts'
import { targetNamed } from './engine.ts'
import { holdingTarget, isSurvey, look, recordSurvey } from './visit.ts'

/**
 * Holds an external resource to the values that it has now, where its tool says nothing of them. Other differences
 * are for that tool's files to take in.
 */
export function acceptExternal(
  engine: Engine,
  estate: Estate,
  resource: Resource,
  external: External,
): Promise<Accepted> {
  const { address } = resource
  const target = targetNamed(estate.config, resource.target)
  return holdingTarget(engine, target, async (lease) => {
    const survey = await look(engine, estate, target, { focus: { addresses: [address] }, lease })
    if (!isSurvey(survey)) throw new UserError(`nothing was accepted from ${target.name}. ${survey.message}`)
    const [subject, binding] = [survey.subjects.get(address), survey.bindings.get(address)]
    if (!subject?.live || subject.lagging || !binding) {
      throw new UserError(`${address} is gone, or cannot be compared now: see \`driftwarden scan\``)
    }
    const before = assess(survey, subject).differences
    survey.bindings.set(address, { ...binding, firstSeen: undefined, picks: undefined, differing: undefined })
    noteExternal(survey, subject, external)
    const left = assess(survey, subject).differences.map(({ path }) => path)
    const { name, restore } = TOOLS[external.tool]
    const advice = `${name} owns ${someOf(left)}: make the change in its files, or put it back with \`${restore}\`.`
    if (left.length > 0) throw new UserError(printable(`${address} was left as it is. ${advice}`))
    survey.bindings.set(address, asMatching(survey.bindings.get(address) ?? binding, resource, subject.live))
    await recordSurvey(engine, survey, new Bookkeeper(engine, lease, survey), unattended(undefined))
    return {
      address,
      changes: before.map(toChange),
      files: [],
      remaining: [],
      notes: before.length > 0 ? ['It is held to these values from now on.'] : [],
    }
  })
}
