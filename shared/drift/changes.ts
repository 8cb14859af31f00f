import { digest } from '../core/data.ts'
import type { Change } from '../core/finding.ts'
import { hunksBetween } from '../core/hunks.ts'
import { mask, maskTokens } from '../core/mask.ts'
import { memoised } from '../core/memo.ts'
import { clip } from '../core/text.ts'
import type { Difference } from '../core/trait.ts'
import type { ValueFinder } from '../core/value-digest.ts'

const MAX_VALUE = 8000
const CONTEXT = 200

/** The only way from a difference to something stored or shown, so that no caller can forget to mask or bound it. */
export function toChange(difference: Difference, values: ValueFinder): Change {
  return changesUnder(values)(difference)
}

/** Masking a long prompt is slow, and a run asks for each change several times. */
const changesUnder = memoised((values: ValueFinder) =>
  memoised((difference: Difference) => describe(difference, values)),
)

function describe(difference: Difference, values: ValueFinder): Change {
  const { path, segments, declared, live } = values.hide(difference)
  const field = segments.findLast((segment) => typeof segment === 'string')
  const [shownDeclared, shownLive] = [mask(declared ?? null, field), mask(alignedWith(declared, live) ?? null, field)]
  const skip = sharedStart(shownDeclared, shownLive)
  const change = { path: maskTokens(path), declared: bounded(shownDeclared, skip), live: bounded(shownLive, skip) }
  const isWhole = change.declared === shownDeclared && change.live === shownLive
  return isWhole ? change : { ...change, hunks: hunksBetween(shownDeclared, shownLive) }
}

/** CRLF against LF is no difference, and would make every line look changed. */
function alignedWith(declared: unknown, live: unknown): unknown {
  const hasLf = typeof declared === 'string' && declared.includes('\n') && !declared.includes('\r')
  return hasLf && typeof live === 'string' ? live.replaceAll('\r\n', '\n') : live
}

/** How much of two long texts to skip, so that what is kept shows where they part. */
function sharedStart(declared: unknown, live: unknown): number {
  if (typeof declared !== 'string' || typeof live !== 'string') return 0
  if (Math.max(declared.length, live.length) <= MAX_VALUE) return 0
  let shared = 0
  while (shared < declared.length && declared[shared] === live[shared]) shared++
  return Math.max(0, shared - CONTEXT)
}

function bounded(value: unknown, skip: number): unknown {
  const text = typeof value === 'string' ? value : JSON.stringify(value)
  if (skip === 0 && text.length <= MAX_VALUE) return value
  const excerpt = `${skip ? '…' : ''}${text.slice(skip).replace(/^[\udc00-\udfff]/, '')}`
  // The digest lets a later edit in the part that was cut still count as a change to the finding.
  return excerpt.length <= MAX_VALUE ? excerpt : `${clip(excerpt, MAX_VALUE)} (cut; digest ${digest(value)})`
}
