import assert from 'node:assert/strict'
import { hash } from 'node:crypto'
import { Redactor } from '../../shared/core/redactor.ts'
import { REDACTED, Secret } from '../../shared/core/secret.ts'
import { atMost, type Measure, percentile, seconds, times, type Unit } from '../row.ts'

const ROUNDS = 15
const LINE = 'The request was refused, since the token that it carried has expired. '

const milliseconds: Unit = (value) => `${value.toFixed(1)} ms`
/** They start alike, as one issuer's tokens do. */
const tokenOf = (index: number): string => `example-token-${hash('sha256', String(index), 'base64url')}`

export const measure: Measure = async () => {
  const [few, many] = [knowing(1000), knowing(10_000)]
  const [short, long] = [textOf(20_000), textOf(200_000)]
  const indexing = timed(() => many.scrub(''))
  few.scrub('')

  // In turns, since the machine's speed varies.
  const rounds = Array.from({ length: ROUNDS }, () => [scrub(few, short), scrub(many, short), scrub(many, long)])
  const [withFew = 0, withMany = 0, ofLong = 0] = [0, 1, 2].map((column) =>
    percentile(
      rounds.map((round) => round[column] ?? 0),
      50,
    ),
  )
  const growth = (what: string, before: number, after: number, limit: number) =>
    atMost(`Redaction: ${what}`, after / before, limit, times, `${milliseconds(before)} to ${milliseconds(after)}`)
  return [
    { measure: 'Redaction: indexing 10,000 secrets, once', result: seconds(indexing) },
    growth('20 KB, with 10,000 secrets against 1,000', withFew, withMany, 2),
    growth('200 KB against 20 KB, with 10,000 secrets', withMany, ofLong, 15),
  ]
}

function knowing(secrets: number): Redactor {
  const redactor = new Redactor()
  for (let index = 0; index < secrets; index++) redactor.remember(new Secret(tokenOf(index)))
  return redactor
}

/** Each thousand characters quote a secret. */
function textOf(length: number): string {
  return Array.from({ length: length / 1000 }, (_, index) => `${tokenOf(index)} `.padEnd(1000, LINE)).join('')
}

function scrub(redactor: Redactor, text: string): number {
  let scrubbed = ''
  const elapsed = timed(() => {
    scrubbed = redactor.scrub(text)
  })
  assert.equal(scrubbed.split(REDACTED).length - 1, text.length / 1000, 'not each secret was hidden')
  return elapsed
}

function timed(work: () => void): number {
  const startedAt = performance.now()
  work()
  return performance.now() - startedAt
}
