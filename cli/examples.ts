/** The end of a command's help. */
export function examples(...entries: [command: string, meaning: string][]): string {
  const lines = entries.flatMap(([command, meaning]) => [`  # ${meaning}`, `  ${command}`])
  return ['', 'Examples:', ...lines].join('\n')
}
