import { digest } from '../core/data.ts'
import type { Config, Resource, Target } from '../core/desired-state.ts'
import { memoised } from '../core/memo.ts'
import type { Comparison } from '../ledger/comparisons.ts'
import { openFindings } from '../ledger/journal.ts'
import type { Page } from '../ledger/page.ts'
import { isPast } from '../ledger/scan-status.ts'
import type { MatchedResource, TargetState } from '../reconcile/observe/target-state.ts'

const hashesOfTargets = memoised(({ targets, rules }: Config) => {
  const hashOf = ({ settings, kinds, policy }: Target): string =>
    digest([settings, kinds.map(({ name }) => name), policy.unmanaged, rules])
  return new Map([...targets].map(([name, target]) => [name, hashOf(target)]))
})

const hashesUnder = memoised((config: Config) =>
  memoised(({ hash, id, policy, external, target }: Resource) => {
    const ofTool = external && [external.version, external.basis, external.unstated]
    return digest([hash, id, policy.ignore, policy.mode === 'observe', ofTool, hashesOfTargets(config).get(target)])
  }),
)

/** Changes with anything in the files that could change the result of comparing this resource. */
export function declarationHash(resource: Resource, config: Config): string {
  return hashesUnder(config)(resource)
}

/** The later of a comparison's own time, and that of the last full read if that confirmed it. */
export function comparedAt({ at, skipped }: Comparison, fullRead: string | undefined): string {
  return !skipped && fullRead !== undefined && fullRead > at ? fullRead : at
}

/**
 * Notes on a page what a read compared, once the page has that read's findings. `fullRead` is the time of the last
 * full read before it, and is needed only if this one skips something. A read that brings no news changes nothing.
 */
export function recordComparisons(draft: Page, state: TargetState, fullRead: string | undefined, now: Date): void {
  const { comparisons } = draft
  const withFindings = new Set(openFindings(draft).map(({ address }) => address))
  const compare = ({ resource, lagging }: MatchedResource, last?: Comparison): Comparison | undefined => {
    if (lagging) return last && !last.skipped ? { ...last, at: comparedAt(last, fullRead), skipped: true } : last
    const declaration = declarationHash(resource, state.desired.config)
    const found = withFindings.has(resource.address) || undefined
    const { writtenAt = '' } = state.bindings.get(resource.address) ?? {}
    const isSame = last?.declaration === declaration && last.found === found && !last.skipped
    if (isSame && writtenAt <= last.at && isPast(last.at, now)) return last
    const wasWritten = Date.parse(writtenAt) > state.startedAt.getTime()
    return { declaration, at: wasWritten ? writtenAt : state.startedAt.toISOString(), found }
  }

  const news = [...state.matches].flatMap(([address, match]): [string, Comparison][] => {
    const last = comparisons.get(address)
    const next = compare(match, last)
    return next && next !== last ? [[address, next]] : []
  })
  const gone = state.full ? [...comparisons.keys()].filter((address) => !state.matches.has(address)) : []
  if (news.length + gone.length === 0) return
  for (const [address, comparison] of news) comparisons.set(address, comparison)
  for (const address of gone) comparisons.delete(address)
  draft.revision = Math.max((draft.revision ?? 0) + 1, now.getTime())
}
