import { millisecondsSince } from '../../shared/core/clock.ts'
import { roughly } from '../../shared/core/duration.ts'
import { isDoubt } from '../../shared/usecases/queries/standing/standing.ts'
import type { StandingSecret } from '../../shared/usecases/queries/standings.ts'
import { bold, dim, type Line, paragraphs, type Span, table, yellow } from '../terminal/line.ts'
import { ago, reasonLines, reasonText, standingWord } from './standing.ts'

const HEADINGS = ['SECRET', 'ISSUER', 'STATE', 'GENERATION', 'AGE', 'ROTATES', 'EXPIRES', 'CONSUMERS', 'CHECKED']

export function secretsLines(secrets: readonly StandingSecret[], now: Date): Line[] {
  if (secrets.length === 0) return ['No declaration names a secret.']
  const when = (time: string | undefined): Span => {
    if (time === undefined) return '-'
    return new Date(time) > now ? `in ${roughly(millisecondsSince(time, now))}` : yellow(ago(time, now))
  }
  const rows = secrets.map(({ address, issuer, standing, generation, createdAt, consumers, ...secret }): Span[] => [
    bold(address),
    issuer ?? '-',
    standingWord(standing, 'current'),
    String(generation),
    createdAt ? roughly(millisecondsSince(createdAt, now)) : '-',
    when(secret.nextRotation),
    when(secret.expiresAt),
    String(consumers.length),
    standing.checked_at ? ago(standing.checked_at, now) : '-',
  ])
  const consumers = secrets.flatMap(({ address, consumers }) =>
    consumers.map(({ standing, ...one }): Span[] => {
      // The secret's own reasons give the doubts, once for all of its consumers.
      const faults = standing.reasons.filter((reason) => !isDoubt(reason)).map((reason) => reasonText(reason, now))
      return [one.address, one.path, address, standingWord(standing, 'current'), faults.join(' ')]
    }),
  )
  return paragraphs(
    table([HEADINGS.map(dim), ...rows]),
    reasonLines(secrets, () => true, now),
    consumers.length > 0 ? table([['CONSUMER', 'FIELD', 'SECRET', 'STATE'].map(dim), ...consumers]) : [],
  )
}
