import { UserError } from '../../core/errors.ts'
import { mask } from '../../core/mask.ts'
import { definePlatform, type Platform } from '../../core/platform.ts'
import { tryLists } from '../probes.ts'
import { hasStatus, PistraClient } from './client.ts'
import { field } from './field.ts'
import { KINDS_IN_SOURCES, parseSource, readSource } from './inventory.ts'
import { object } from './object.ts'
import { secret } from './secret.ts'
import { type Settings, settingsSchema } from './settings.ts'
import { source } from './source.ts'

const SEE_SOURCES = 'name one of those that the query `sources` lists'

export const pistra: Platform = definePlatform<PistraClient, Settings>({
  name: 'pistra',
  settings: settingsSchema,
  kinds: [source, object, field, secret],
  queries: {
    sources: { summary: 'Every source, with its revision', run: (client) => client.listSources() },
    source: { summary: "A source's document and revision", argument: '<name>', run: showSource },
  },
  connect: async (settings, connection) => new PistraClient(settings, connection),
  ping,
})

async function ping(
  client: PistraClient,
  kinds: readonly string[] = [...KINDS_IN_SOURCES, secret.name],
): Promise<void> {
  const run = (): Promise<unknown> => client.listSources()
  if (kinds.some((kind) => KINDS_IN_SOURCES.includes(kind)))
    return tryLists([{ kinds: KINDS_IN_SOURCES, route: client.listPath, run }], kinds)
  // Secrets cannot be read. A gateway that withholds its sources has still answered, and has not refused the credential.
  await run().catch((error: unknown) => {
    if (![403, 404, 501].some((status) => hasStatus(error, status))) throw error
  })
}

/** As data rather than text, so that a credential that its writer put there can be told by its key, and masked. */
async function showSource(client: PistraClient, name: string | undefined): Promise<unknown> {
  if (!name) throw new UserError(`Which source? Please ${SEE_SOURCES}.`)
  const stored = (await client.isListed(name)) ? await readSource(client, name) : undefined
  if (!stored) throw new UserError(`Pistra has no source ${name}: ${SEE_SOURCES}.`)
  return { name, revision: stored.revision, document: mask(parseSource(name, stored).document) }
}
