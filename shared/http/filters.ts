import * as z from 'zod'
import { covers } from '../core/address.ts'
import { FINDING_TYPES, SEVERITIES } from '../core/finding.ts'
import { isOnTarget } from '../usecases/queries/standing/of-target.ts'
import { STATES, type Standing } from '../usecases/queries/standing/standing.ts'
import type { StandingResource, StandingSecret } from '../usecases/queries/standings.ts'
import { countsAsDrift, type OpenFinding } from '../usecases/queries/status.ts'

const text = z.string().max(500).optional()

export const bundleFilter = z.object({ bundle: text })
const searched = bundleFilter.extend({ q: text.describe('Words that must all occur, in any case.') })
const placed = searched.extend({ address: text.describe('An address, or the start of one: `prod/claude.agent`.') })
const standing = z.enum(STATES).optional()

export const secretFilter = searched.extend({ standing })
export const resourceFilter = placed.extend({ kind: text, standing })
export const findingFilter = placed.extend({
  target: text.describe('Unlike `address`, it leaves out a bundle of the same name.'),
  severity: z.enum(SEVERITIES).optional(),
  type: z.enum(FINDING_TYPES).optional(),
  drift: z.enum(['true', 'false']).optional().describe('Whether it counts: it is neither `info` nor silenced.'),
})
export const historyFilter = placed.pick({ address: true }).extend({
  q: text.describe('A name, or a part of a declared address.'),
})

/** `status` has applied `bundle` already, and has kept what stops that bundle from being compared. */
export function filterFindings(findings: readonly OpenFinding[], filter: z.infer<typeof findingFilter>): OpenFinding[] {
  const { target, severity, type, drift } = filter
  return narrowed(findings, { ...filter, bundle: undefined }, (finding) => `${finding.type} ${finding.message}`).filter(
    (finding) =>
      finding.severity === (severity ?? finding.severity) &&
      finding.type === (type ?? finding.type) &&
      (target === undefined || isOnTarget(target, finding)) &&
      (drift === undefined || drift === String(countsAsDrift(finding))),
  )
}

export function filterResources(
  resources: readonly StandingResource[],
  filter: z.infer<typeof resourceFilter>,
): StandingResource[] {
  return narrowed(resources, filter, ({ id = '' }) => id)
    .filter((resource) => resource.kind === (filter.kind ?? resource.kind) && stands(resource, filter.standing))
    .sort(byAddress)
}

export function filterSecrets(
  secrets: readonly StandingSecret[],
  filter: z.infer<typeof secretFilter>,
): StandingSecret[] {
  const alsoSearched = ({ issuer = '', consumers }: StandingSecret): string =>
    [issuer, ...consumers.map(({ address }) => address)].join(' ')
  return narrowed(secrets, filter, alsoSearched)
    .filter((secret) => stands(secret, filter.standing))
    .sort(byAddress)
}

function stands({ standing }: { standing: Standing }, wanted: Standing['state'] | undefined): boolean {
  return wanted === undefined || standing.state === wanted
}

function narrowed<T extends { address: string; bundle: string | null }>(
  items: readonly T[],
  { address, bundle, q = '' }: z.infer<typeof placed>,
  alsoSearched: (item: T) => string,
): T[] {
  const words = folded(q).match(/\S+/g)
  const hasWords = (searched: string): boolean => words?.every((word) => searched.includes(word)) ?? true
  return items.filter(
    (item) =>
      (address === undefined || covers(address, item.address)) &&
      (bundle === undefined || item.bundle === bundle) &&
      (!words || hasWords(folded(`${item.address} ${alsoSearched(item)}`))),
  )
}

function folded(words: string): string {
  return words.normalize().toLowerCase()
}

function byAddress(a: { address: string }, b: { address: string }): number {
  return a.address < b.address ? -1 : 1
}
