import { RemoteError } from '../core/errors.ts'

/** The cheapest read of one list. */
export interface Probe {
  /** The kinds whose scan needs it. */
  kinds: readonly string[]
  route: string
  run(): Promise<unknown>
}

/** Tries each list that a scan of `kinds` needs. Its error names all that fail, and the `kinds:` that does without them. */
export async function tryLists(probes: readonly Probe[], kinds: readonly string[]): Promise<void> {
  const needed = probes.filter((probe) => probe.kinds.some((kind) => kinds.includes(kind)))
  const failures = new Map<Probe, RemoteError>()
  for (const probe of needed) {
    try {
      await probe.run()
    } catch (error) {
      if (!(error instanceof RemoteError)) throw error
      // With no answer at all, or a refused credential, leaving a kind out would not help.
      if (probe === needed[0] && (error.status ?? 401) === 401) throw error
      failures.set(probe, error)
    }
  }

  const [first] = failures.values()
  if (!first) return
  const failed = [...failures.keys()]
  const lost = kinds.filter((kind) => failed.some((probe) => probe.kinds.includes(kind)))
  const kept = kinds.filter((kind) => !lost.includes(kind))
  if (kept.length === 0) throw first
  const message = [
    `A scan needs ${failed.map(({ route }) => `GET ${route}`).join(', ')}.`,
    `Get access, or leave out ${lost.join(', ')} with \`kinds: [${kept.join(', ')}]\` on the target.`,
    ...[...failures.values()].map(({ message }) => message.replace(/\.?$/, '.')),
  ]
  throw new RemoteError(message.join(' '), first.status)
}
