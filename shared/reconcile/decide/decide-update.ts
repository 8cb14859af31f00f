import type { SecretField } from '../../core/estate.ts'
import type { Difference } from '../../core/trait.ts'
import { concerns } from '../../drift/significance.ts'
import { type Case, isTimeToHeal, isTimeToSend, stepFor } from './case.ts'
import type { Verdict } from './mandate.ts'
import { misdirection, missingValue } from './obstacles.ts'

/** Mends what may be mended, and sends a secret only where its destination is as declared. */
export function decideUpdate(at: Case, willHeal: boolean): Verdict {
  const { resource, differences, ignored, behind, overwritten } = at
  const healing = willHeal && isTimeToHeal(at)
  const mends = healing ? differences : []
  const due = [...new Set([...behind.filter((field) => isTimeToSend(at, field)), ...(healing ? overwritten : [])])]
  const written = new Set([...mends, ...due].map(({ steps }) => steps[0]))
  const carried = resource.secrets.filter(({ trait }) => trait.carriedBy && written.has(trait.carriedBy))
  if (behind.length + due.length + carried.length === 0) return update(at, mends, [])

  // A destination inside the field that carries the secret is put right by the very same write.
  const isCarried = ({ steps }: Difference): boolean => carried.some(({ trait }) => trait.carriedBy === steps[0])
  const astray = [...differences, ...ignored]
    .filter((difference) => concerns('destination', resource.kind.traits, difference))
    .filter((difference) => !(mends.includes(difference) && isCarried(difference)))
  const staysAstray = astray.filter((difference) => !willHeal || ignored.includes(difference))
  const obstacle = misdirection(at, staysAstray) ?? missingValue(at, carried)
  if (!obstacle && astray.length === 0) return update(at, mends, due)

  const needsSecret = (difference: Difference): boolean =>
    isCarried(difference) || resource.secrets.some(({ path }) => path === difference.path)
  const harmless = mends.filter((difference) => !needsSecret(difference))
  const { step } = update(at, harmless, [])
  return { ...obstacle, step: step && { ...step, heldBack: !obstacle } }
}

function update(at: Case, differences: readonly Difference[], secrets: readonly SecretField[]): Verdict {
  if (differences.length + secrets.length === 0) return {}
  return { step: stepFor(at, differences.length > 0 ? 'update' : 'deliver', differences, secrets) }
}
