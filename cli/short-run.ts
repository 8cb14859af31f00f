import { setFlagsFromString } from 'node:v8'

/**
 * For a command that passes over every resource once, and ends. Node 20's compiler would take the cores of a small
 * machine to inline code that is soon done with. A long run, such as a large `apply`, is better off with it.
 */
export function expectShortRun(): void {
  if (process.versions.node.startsWith('20.')) setFlagsFromString('--no-turbo-inlining')
}
