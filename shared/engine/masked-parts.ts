import { sameData } from '../core/data.ts'
import type { Target } from '../core/desired-state.ts'
import type { Kind, Live, Reader } from '../core/kind.ts'
import { mask, maskCredentials } from '../core/mask.ts'
import { all } from '../core/parallel.ts'
import { REDACTED } from '../core/secret.ts'
import type { StoredPart } from '../ledger/scan-progress.ts'
import type { HeldPart } from '../reconcile/observe/listing.ts'
import type { Engine } from './engine.ts'
import { valueFinder } from './value-digests.ts'

/** Parts of lists as they may be stored: with no credential, and none of our own values. */
export async function masked(
  engine: Engine,
  target: Target,
  parts: ReadonlyMap<string, HeldPart>,
): Promise<StoredPart[]> {
  const values = await valueFinder(engine, new Map())
  return [...parts].map(([key, { kind, lives, next }]) => {
    const holdsSecrets = Object.values(kindNamed(target, kind)?.traits ?? {}).some(({ secret }) => secret)
    const safe = lives.map((live) => {
      const hidden = values.hide(maskCredentials({ ...live, unknown: maskedUnknown(live, holdsSecrets) }) as Live)
      return { ...hidden, id: live.id }
    })
    const changed = lives.filter((live, index) => !sameData(live, safe[index]))
    return { key, kind, next, lives: safe, masked: changed.length > 0 ? changed.map(({ id }) => id) : undefined }
  })
}

/** What was masked cannot be compared, so it is read again. */
export async function unmasked(part: HeldPart, target: Target, reader: Reader<unknown>): Promise<HeldPart> {
  const { masked, ...rest } = part
  if (!masked) return part
  const kind = kindNamed(target, part.kind)
  const lives = await all(
    part.lives.map(async (live) => (masked.includes(live.id) ? kind?.get?.(reader, live.id) : live)),
  )
  return { ...rest, lives: lives.flatMap((live) => live ?? []) }
}

/** A platform may echo a secret in a field that we do not know, and a short one has no digest to be found by. */
function maskedUnknown({ unknown }: Live, holdsSecrets: boolean): Live['unknown'] {
  return unknown?.map(({ value, ...field }) => {
    const hasText = typeof value === 'string' || (typeof value === 'object' && value !== null)
    return { ...field, value: holdsSecrets && hasText ? REDACTED : mask(value, String(field.segments.at(-1))) }
  })
}

function kindNamed({ kinds }: Target, name: string): Kind | undefined {
  return kinds.find((kind) => kind.name === name)
}
