import * as z from 'zod'
import { covers } from '../core/address.ts'
import { FINDING_TYPES, SEVERITIES } from '../core/finding.ts'
import type { SecretSummary } from '../usecases/queries/list-secrets.ts'
import type { ResourceOutput } from '../usecases/queries/outputs.ts'
import type { OpenFinding } from '../usecases/queries/status.ts'

const text = z.string().max(500).optional()

export const secretFilter = z.object({
  bundle: text,
  q: text.describe('Words that must all occur, in any case.'),
})
const placed = secretFilter.extend({ address: text.describe('An address, or the start of one: `prod/claude.agent`.') })
export const resourceFilter = placed.extend({ kind: text })
export const findingFilter = placed.extend({
  severity: z.enum(SEVERITIES).optional(),
  type: z.enum(FINDING_TYPES).optional(),
})

export function filterFindings(findings: readonly OpenFinding[], filter: z.infer<typeof findingFilter>): OpenFinding[] {
  return narrowed(findings, filter, ({ message, type }) => `${type} ${message}`).filter(
    ({ severity, type }) => severity === (filter.severity ?? severity) && type === (filter.type ?? type),
  )
}

export function filterResources(
  resources: readonly ResourceOutput[],
  filter: z.infer<typeof resourceFilter>,
): ResourceOutput[] {
  return narrowed(resources, filter, ({ id = '' }) => id)
    .filter(({ kind }) => kind === (filter.kind ?? kind))
    .sort(byAddress)
}

export function filterSecrets(
  secrets: readonly SecretSummary[],
  filter: z.infer<typeof secretFilter>,
): SecretSummary[] {
  return narrowed(secrets, filter, ({ issuer = '' }) => issuer).sort(byAddress)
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
