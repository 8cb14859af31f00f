import { plural } from '../../shared/core/text.ts'
import type { Delivery } from '../../shared/engine/deliver.ts'
import type { Applied } from '../../shared/usecases/commands/apply.ts'
import { dim, green, type Line, red, yellow } from '../terminal/line.ts'

type Outcome = Applied['outcomes'][number]
type Rotation = Applied['rotations'][number]

const DONE: Record<Outcome['action'], string> = {
  create: 'created',
  recreate: 'made anew',
  replace: 'replaced',
  update: 'updated',
  deliver: 'delivered to',
  adopt: 'took over',
  archive: 'archived',
  revoke: 'revoked',
  remove: 'removed',
  delete: 'deleted',
}
const MAX_SUCCESSES = 100

export const ok = (text: string, detail = ''): Line => [green('✓ '), text, dim(detail && `  ${detail}`)]
export const failed = (text: string): Line => [red('✗ '), text]
export const attention = (text: string): Line => [yellow('! '), text]

/** Failures come last, and are never left out. */
export function outcomeLines(outcomes: readonly Outcome[], full = false): Line[] {
  const done = outcomes.filter(({ error }) => !error)
  const shown = full ? done : done.slice(0, MAX_SUCCESSES)
  return [
    ...shown.map(({ action, address, paths }) => ok(`${DONE[action]} ${address}`, paths.join(', '))),
    ...(done.length > shown.length ? [dim(`… and ${plural(done.length - shown.length, 'more step')}`)] : []),
    ...outcomes.flatMap(({ action, address, error }) =>
      error ? [failed(`could not ${action} ${address}: ${error}`)] : [],
    ),
  ]
}

export function rotationLine({ address, outcome, generation, message }: Rotation): Line {
  const lines: Record<Rotation['outcome'], Line> = {
    rotated: ok(`${generation === 1 ? 'issued' : 'rotated'} ${address}`, `generation ${generation}`),
    resent: attention(`${address} has no issuer, so nothing was replaced: its current value is sent again.`),
    overtaken: ok(`${address} has just been rotated by another run`, `generation ${generation}`),
    blocked: attention(`${address} is blocked: ${message}`),
    failed: failed(`could not rotate ${address}: ${message}`),
  }
  return lines[outcome]
}

export function deliveryLines({ outcomes, failures, behind }: Delivery): Line[] {
  return [
    ...outcomeLines(outcomes),
    ...failures.map(({ address, message }) => failed(`${address}: ${message}`)),
    ...behind.map(({ address, path, reason = 'For the cause, run `driftwarden status`.' }) =>
      attention(`${address} does not have the current value in ${path}. ${reason}`),
    ),
  ]
}

/** For a command that has written declarations. */
export function nextAfterEdit(stack: string | undefined): Line {
  return `Next, look over the files, and run \`driftwarden ${stack === undefined ? 'scan' : 'push'}\`.`
}
