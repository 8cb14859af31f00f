import type { Address } from '../../core/address.ts'
import type { DesiredState } from '../../core/desired-state.ts'
import type { StandingResource, StandingSecret, Standings } from './standings.ts'
import type { OpenFinding } from './status.ts'

/** Something unmanaged or orphaned, or a whole target, has only its findings. */
export interface AddressDetails {
  resource?: StandingResource
  secret?: StandingSecret
  /** Where it is declared. */
  source?: { file: string; line?: number }
  findings: OpenFinding[]
  dependsOn: Address[]
  dependents: Address[]
}

/** All that the declarations and the ledger say of one address. */
export function describeAddress(
  desired: DesiredState,
  { resources, secrets, findings }: Standings,
  address: Address,
): AddressDetails {
  const declaration = desired.resources.get(address) ?? desired.secrets.get(address)
  const needs = new Map<Address, Address[]>([
    ...resources.map((one): [Address, Address[]] => [one.address, [...one.dependsOn, ...one.secrets]]),
    ...[...desired.secrets.values()].map((one): [Address, Address[]] => [one.address, one.owner ? [one.owner] : []]),
  ])
  return {
    resource: resources.find((one) => one.address === address),
    secret: secrets.find((one) => one.address === address),
    source: declaration && { file: declaration.file, line: declaration.line },
    findings: findings.filter((finding) => finding.address === address),
    dependsOn: [...new Set(needs.get(address))].sort(),
    dependents: [...needs].flatMap(([other, needed]) => (needed.includes(address) ? [other] : [])).sort(),
  }
}
