import { UserError } from '../../core/errors.ts'
import { mask } from '../../core/mask.ts'
import { definePlatform, type Platform } from '../../core/platform.ts'
import { PistraClient } from './client.ts'
import { field } from './field.ts'
import { parseSource, readSource } from './inventory.ts'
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
  async ping(client) {
    await client.listSources()
  },
})

/** As data rather than text, so that a credential that its writer put there can be told by its key, and masked. */
async function showSource(client: PistraClient, name: string | undefined): Promise<unknown> {
  if (!name) throw new UserError(`Which source? Please ${SEE_SOURCES}.`)
  const stored = (await client.isListed(name)) ? await readSource(client, name) : undefined
  if (!stored) throw new UserError(`Pistra has no source ${name}: ${SEE_SOURCES}.`)
  return { name, revision: stored.revision, document: mask(parseSource(name, stored).document) }
}
