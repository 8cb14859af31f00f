import type { Command } from 'commander'
import type { Session } from './session.ts'

// Each file in commands/ exports `define` and `examples`.

/** Gives a command its arguments, options and action. */
export type Define = (command: Command, session: Session) => void

export type Example = [command: string, meaning: string]

/** The end of a command's help. */
export function examplesText(examples: readonly Example[]): string {
  const lines = examples.flatMap(([command, meaning]) => [`  # ${meaning}`, `  ${command}`])
  return ['', 'Examples:', ...lines].join('\n')
}
