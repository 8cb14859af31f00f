import type {
  RecoveredSecret,
  RecoveredSecrets,
  SecretRecovery,
} from '../../shared/usecases/commands/recover-secrets.ts'
import { bold, indent, type Line, paragraphs, yellow } from '../terminal/line.ts'
import { attention, deliveryLines, failed, ok } from './outcomes.ts'

const ACTIONS: Record<SecretRecovery['action'], string> = {
  keep: "The store's current value will be kept, and the others retired.",
  issue: 'The store is behind too, so a new value will be issued.',
}

export function secretEvidenceLines(plan: readonly SecretRecovery[]): Line[] {
  return paragraphs(
    ...plan.map(({ address, evidence, action, blocked }) => [
      bold(address),
      ...indent([evidence, blocked ? yellow(`It stays blocked. ${blocked}`) : ACTIONS[action]]),
    ]),
  )
}

export function recoveredSecretLines({ secrets, delivery }: RecoveredSecrets): Line[] {
  return [...secrets.flatMap(secretLines), ...deliveryLines(delivery)]
}

function secretLines({ address, outcome, generation, message }: RecoveredSecret): Line[] {
  if (outcome === 'failed') return [failed(`${address}: ${message}`)]
  if (outcome === 'blocked') return [attention(`${address} stays blocked. ${message}`)]
  const value = outcome === 'kept' ? "the store's current value" : 'a new value'
  return [ok(`recovered ${address}`, `${value} is generation ${generation}`), ...(message ? [attention(message)] : [])]
}
