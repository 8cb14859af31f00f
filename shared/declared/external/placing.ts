import type { Catalog } from '../../core/catalog.ts'
import { groupBy } from '../../core/data.ts'
import type { Config, Target } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import type { Kind } from '../../core/kind.ts'
import { maskTokens } from '../../core/mask.ts'
import type { Grant } from '../check/config.ts'

const MAX_NAME = 120

/** An external bundle, and what its reader needs to know of the project. */
export interface ExternalContext {
  grant: Grant
  config: Config
  catalog: Catalog
}

/** The target of the bundle that a kind's resources are on, or why there is none. Throws if that is ambiguous. */
export function targetFor(kind: Kind, { grant, config }: ExternalContext): Target | { reason: string } {
  const targets = grant.targets.flatMap((name) => config.targets.get(name) ?? [])
  const [target, other] = targets.filter(({ platform }) => platform.kinds.includes(kind))
  if (!target) return { reason: `bundle ${grant.name} has no target for a ${kind.name}` }
  if (other) {
    throw new UserError(
      `its resources could be on ${target.name} or on ${other.name}: keep one in bundles.${grant.name}.targets`,
    )
  }
  return target.kinds.includes(kind) ? target : { reason: `${target.name} does not read ${kind.name}` }
}

/** A valid name for each: its `short` one unless another of its kind has that too, and then its `long` one. */
export function namesFor<T extends { kind: Kind; short: string; long: string }>(
  resources: readonly T[],
  { prefix }: Grant,
): Map<T, string> {
  const toName = (text: string): string => {
    const words = `${prefix ? `${prefix}-` : ''}${maskTokens(text)}`
      .normalize()
      .match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]*/gu)
    return words?.join('-').slice(0, MAX_NAME) ?? 'unnamed'
  }
  const names = new Map<T, string>()
  for (const namesakes of groupBy(resources, ({ kind, short }) => `${kind.name} ${toName(short)}`).values()) {
    for (const one of namesakes) names.set(one, toName(namesakes.length > 1 ? one.long : one.short))
  }
  for (const [, ...copies] of groupBy(resources, (one) => `${one.kind.name} ${names.get(one)}`).values()) {
    for (const [index, one] of copies.entries()) names.set(one, `${names.get(one)}.${index + 2}`)
  }
  return names
}
