import type { FC, PropsWithChildren } from 'hono/jsx'
import { parseAddress } from '../../../core/address.ts'
import { millisecondsSince } from '../../../core/clock.ts'
import { MINUTE, roughly } from '../../../core/duration.ts'
import type { Severity } from '../../../core/finding.ts'
import { clip } from '../../../core/text.ts'
import { link } from '../links.ts'

export type Tone = Severity | 'good'

const MAX_MESSAGE = 2000
/** One word or one of our commands, so that a name from a platform cannot dress up another command as advice. */
const CODE = /`(driftwarden [\p{L}\p{M}\p{N} _./-]*|[\w.]+)`/u

export const Badge: FC<PropsWithChildren<{ tone: Tone }>> = ({ tone, children }) => (
  <span class={`badge ${tone}`}>{children}</span>
)

export const AddressLink: FC<{ address: string }> = ({ address }) => {
  const { scope, kind, name } = parseAddress(address)
  return (
    <a class="address" href={link('/resource', { address })}>
      {name && <span>{`${scope}/${kind}/`}</span>}
      {name && <wbr />}
      {name || address}
    </a>
  )
}

export const Message: FC<{ text: string }> = ({ text }) => (
  <p class="message">
    {clip(text, MAX_MESSAGE)
      .split(CODE)
      .map((part, index) => (index % 2 ? <code>{part}</code> : part))}
  </p>
)

/** `exact` adds the clock time, which a title would give only to those who have a mouse. */
export const Time: FC<{ at: string; now: Date; exact?: boolean }> = ({ at, now, exact }) => {
  const since = millisecondsSince(at, now)
  const past = since < MINUTE ? 'just now' : `${roughly(since)} ago`
  const relative = since < 0 ? `in ${roughly(since)}` : past
  return (
    <time datetime={at} title={at}>
      {exact && <span>{`${new Date(at).toISOString().slice(0, 19).replace('T', ' ')} UTC,`}</span>}
      {exact && ' '}
      <span>{relative}</span>
    </time>
  )
}

export function count(number: number): string {
  return number.toLocaleString('en')
}

/** `stale_secret` as `Stale secret`. */
export function label(word: string): string {
  return word.replaceAll('_', ' ').replace(/^./, (first) => first.toUpperCase())
}
