import type { SecretField } from '../../core/desired-state.ts'
import type { Difference } from '../../core/trait.ts'
import { concerns } from '../../drift/significance.ts'
import { isWithdrawn } from '../../ledger/secret-record.ts'
import { recordFor } from '../observe/assess.ts'
import { type DecisionInput, isTimeToHeal, isTimeToSend, mayMend, stepFor } from './decision-input.ts'
import { misdirection, missingValue } from './obstacles.ts'
import type { Verdict } from './permissions.ts'

/** Mends what may be mended, and sends a secret only where its destination is as declared. */
export function decideUpdate(input: DecisionInput, willHeal: boolean): Verdict {
  const { resource, differences, ignored, behind, overwritten } = input
  const healing = willHeal && isTimeToHeal(input)
  const mends = healing ? differences.filter((difference) => mayMend(input, difference)) : []
  const due = [...new Set([...behind.filter((field) => isTimeToSend(input, field)), ...(healing ? overwritten : [])])]
  const written = new Set([...mends, ...due].map(({ segments }) => segments[0]))
  const carried = resource.secrets.filter(({ trait }) => trait.carriedBy && written.has(trait.carriedBy))
  // A stand-in is no secret, and a credential that someone has redirected needs it most.
  const isStandIn = (field: SecretField): boolean => isWithdrawn(recordFor(input.state, field))
  if ([...behind, ...due, ...carried].every(isStandIn)) return update(input, mends, due)

  // A destination inside the field that carries the secret is put right by the very same write.
  const isCarried = ({ segments }: Difference): boolean => carried.some(({ trait }) => trait.carriedBy === segments[0])
  const astray = [...differences, ...ignored]
    .filter((difference) => concerns('destination', resource.kind.traits, difference))
    .filter((difference) => !(mends.includes(difference) && isCarried(difference)))
  const staysAstray = astray.filter((difference) => !willHeal || ignored.includes(difference))
  const obstacle = misdirection(input, staysAstray) ?? missingValue(input, [...carried, ...due])
  if (!obstacle && astray.length === 0) return update(input, mends, due)

  const needsSecret = (difference: Difference): boolean =>
    isCarried(difference) || resource.secrets.some(({ path }) => path === difference.path)
  const harmless = mends.filter((difference) => !needsSecret(difference))
  const { step } = update(input, harmless, [])
  const heldBack = obstacle ? undefined : { differences: mends.filter(needsSecret), secrets: due }
  return { ...obstacle, step: step && { ...step, heldBack } }
}

function update(input: DecisionInput, differences: readonly Difference[], secrets: readonly SecretField[]): Verdict {
  if (differences.length + secrets.length === 0) return {}
  return { step: stepFor(input, differences.length > 0 ? 'update' : 'deliver', differences, secrets) }
}
