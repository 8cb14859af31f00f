import { createSandbox } from '../../sandbox/sandbox.ts'
import type { Fields } from '../../shared/core/data.ts'
import { UserError } from '../../shared/core/errors.ts'
import type { Kind, Reader } from '../../shared/core/kind.ts'
import type { Platform } from '../../shared/core/platform.ts'
import { Secret } from '../../shared/core/secret.ts'
import { createTransport } from '../../shared/platforms/transport.ts'

type Bound = Record<string, { id: string; revision?: number }[]>

export function kindOf(platform: Platform, name: string): Kind {
  const kind = platform.kinds.find((kind) => kind.name === name)
  if (!kind) throw new Error(`no kind ${name}`)
  return kind
}

/** What a kind has against a declaration, as one text. */
export function faultsOf(kind: Kind, spec: Fields, name = 'subject'): string {
  const issues = kind.schema.safeParse(spec).error?.issues
  if (issues) return issues.map((issue) => issue.message).join('\n')
  try {
    kind.normalise(spec, name)
    return ''
  } catch (error) {
    if (error instanceof UserError) return error.message
    throw error
  }
}

/** A platform's client on a new sandbox, with no engine in between. `secrets` may be changed at any time. */
export async function connectDirectly(
  platform: Platform,
  settings: Fields,
  { secrets = {}, session }: { secrets?: Record<string, string>; session?: string } = {},
) {
  let time = Date.parse('2027-01-04T09:00:00Z')
  const clock = {
    now: () => new Date(time),
    async sleep(milliseconds: number) {
      time += milliseconds
    },
  }
  const sandbox = createSandbox({ now: clock.now })
  const sent: { url: string; method: string; headers: Headers }[] = []
  const protectedValues: string[] = []
  const hooks: { beforeWrite?(): unknown } = {}

  const client = await platform.connect(platform.settings.parse(settings), {
    clock,
    session: session === undefined ? undefined : new Secret(session),
    fetch: createTransport(
      { concurrency: 4, timeoutMs: 30_000 },
      {
        clock,
        beforeWrite: async () => void (await hooks.beforeWrite?.()),
        fetch(url, init) {
          sent.push({ url: String(url), method: init?.method ?? 'GET', headers: new Headers(init?.headers) })
          return sandbox.fetch(url, init)
        },
      },
    ),
    async credential(reference) {
      const value = 'secret' in reference ? secrets[reference.secret] : undefined
      if (value === undefined) throw new UserError('the credential has no value')
      return new Secret(value)
    },
    protect(value) {
      protectedValues.push(value)
      return new Secret(value)
    },
  })

  function look(bound: Bound = {}): Reader<unknown> {
    const loads = new Map<unknown, Map<string, Promise<unknown>>>()
    const reader: Reader<unknown> = {
      client,
      full: true,
      bound: (kind) => bound[kind] ?? [],
      reads: () => true,
      part: (_kind, _query, read) => read(),
      parents: async (kind) => (await kindOf(platform, kind).list(reader)).map(({ id }) => id),
      once(load, argument = '') {
        const results = loads.get(load) ?? new Map()
        if (!results.has(argument)) loads.set(load, results.set(argument, load(reader, argument)))
        return results.get(argument)
      },
    }
    return reader
  }

  return { client, sandbox, clock, secrets, sent, protectedValues, hooks, look }
}
