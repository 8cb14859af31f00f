import type { DesiredState, Target } from '../../core/desired-state.ts'
import { MINUTE, roughly } from '../../core/duration.ts'
import { UserError } from '../../core/errors.ts'
import type { Kind } from '../../core/kind.ts'
import { holdsForKind, type Rule } from '../../core/rule.ts'
import { plural } from '../../core/text.ts'
import { connect } from '../../engine/connect.ts'
import type { Engine } from '../../engine/engine.ts'
import { readTarget, wasRead } from '../../engine/read-target.ts'
import { skipsUnusedParents } from '../../reconcile/observe/reader.ts'
import { unreadUsersOf } from '../../reconcile/plan/obstacles.ts'

/** A function has five minutes, and needs some of them to compare and to save. */
const LONGEST_ON_LAMBDA = 4 * MINUTE

/** Tries each list that a scan needs, and then reads the target as a scan would, to say what that costs. */
export async function checkTarget(engine: Engine, desired: DesiredState, target: Target): Promise<string> {
  const { platform, kinds } = target
  await platform.ping(
    await connect(engine, target),
    kinds.map(({ name }) => name),
  )
  let requests = 0
  const transport: Engine['transport'] = (...settings) => {
    const fetch = engine.transport(...settings)
    return (url, init) => {
      requests++
      return fetch(url, init)
    }
  }
  const state = await readTarget({ ...engine, transport }, desired, target)
  if (!wasRead(state)) throw new UserError(state.message.replace(/ To check it, run .*/, ''))
  return [
    `${platform.name} answers`,
    costOf(target, requests),
    ...limitsOf(target),
    ...limitedRules(desired.config.rules, target),
  ].join('; ')
}

function costOf({ platform, kinds, requestsPerMinute }: Target, requests: number): string {
  const pace = requestsPerMinute ? { burst: 1, perMinute: requestsPerMinute } : platform.readPace
  const cost = `a scan takes ${plural(requests, 'request')}`
  if (!pace || requests <= pace.burst) return cost
  const length = ((requests - pace.burst) / pace.perMinute) * MINUTE
  const tooLong =
    length > LONGEST_ON_LAMBDA ? ', so on a stack a scan takes several runs, and only `apply` can create or prune' : ''
  const parent = kinds.find((kind) => kind.parent)?.parent?.kind
  const advice = parent ? `, and \`unmanaged: { ${parent}: ignore }\` saves one for each that is undeclared` : ''
  return `${cost}, which is at least ${roughly(length)} at ${plural(pace.perMinute, 'request')} a minute${tooLong}${advice}`
}

/** What `kinds:` takes away. */
function limitsOf(target: Target): string[] {
  const names = (kinds: readonly Kind[]): string => kinds.map(({ name }) => name).join(', ')
  const unread = target.platform.kinds.filter((kind) => !target.kinds.includes(kind))
  if (unread.length === 0) return []
  const kept = target.kinds.filter((kind) => unreadUsersOf(target, kind).length > 0)
  return [
    `scan and import leave out ${names(unread)}`,
    ...(kept.length > 0 ? [`so apply never prunes or replaces ${names(kept)}`] : []),
    ...unread.flatMap(({ name }) =>
      target.kinds.some(({ sessions }) => sessions?.launcherKind === name) ? `quarantine pauses no ${name}` : [],
    ),
  ]
}

/** A rule finds nothing in what is not read. */
function limitedRules(rules: readonly Rule[], target: Target): string[] {
  const unseen = target.platform.kinds.flatMap((kind) => {
    const { name, parent } = kind
    if (!target.kinds.includes(kind)) return { name, what: `any ${name}` }
    return parent && skipsUnusedParents(target, parent.kind)
      ? { name, what: `a ${name} in an undeclared ${parent.kind}` }
      : []
  })
  return rules.flatMap((rule) => {
    const missed = unseen.filter(({ name }) => holdsForKind(rule, name)).map(({ what }) => what)
    return missed.length > 0 ? `the rule ${rule.name} does not see ${missed.join(' or ')}` : []
  })
}
