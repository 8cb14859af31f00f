import type { Address } from '../../core/address.ts'
import type { Engine } from '../../engine/engine.ts'
import { listSecrets, type SecretSummary } from './list-secrets.ts'
import { outputs, type ResourceOutput } from './outputs.ts'
import { type OpenFinding, status, type TargetStatus } from './status.ts'

/** Something unmanaged or orphaned, or a whole target, has only its findings. */
export interface AddressDetails {
  resource?: ResourceOutput
  secret?: SecretSummary
  /** Where it is declared. */
  source?: { file: string; line?: number }
  findings: OpenFinding[]
  targets: TargetStatus[]
  dependsOn: Address[]
  dependents: Address[]
}

/** All that the declarations and the ledger say of one address. */
export async function describeAddress(engine: Engine, address: Address): Promise<AddressDetails> {
  const desired = await engine.declared.load()
  const [{ resources }, { findings, targets }, secrets] = await Promise.all([
    outputs(engine),
    status(engine),
    desired.secrets.has(address) ? listSecrets(engine) : [],
  ])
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
    targets,
    dependsOn: [...new Set(needs.get(address))].sort(),
    dependents: [...needs].flatMap(([other, needed]) => (needed.includes(address) ? [other] : [])).sort(),
  }
}
