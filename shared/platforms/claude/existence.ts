import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import type { Note, Reader } from '../../core/kind.ts'
import type { Client } from './client.ts'
import { isId } from './ids.ts'
import { firstPages, LARGE_PAGE } from './paging.ts'
import { one, unlessNotFound } from './reply.ts'
import { allSkills } from './skill.ts'

// A full read finds ids in lists. A list may lag or be cut short, so only a direct read says that one does not exist.

/** Sessions leave files behind, so a workspace may hold far more than are worth listing. */
const FILE_PAGES = 3

/** A skill that is yet to be made has only a placeholder for an id, and is left to its own declaration. */
export async function missingSkills(
  reader: Reader<Client>,
  skills: readonly { type: string; skill_id: unknown }[],
): Promise<Note[]> {
  if (!reader.reads('claude.skill')) return []
  const notes = skills.map(async ({ type, skill_id: id }) => {
    if (!isId(id)) return []
    if (reader.full && (await reader.once(listedSkills, type)).has(id)) return []
    if (await reader.once(readSkill, id)) return []
    const advice = type === 'anthropic' ? 'see which prebuilt skills there are with `driftwarden get`' : 'declare it'
    return missing(`the skill ${id} does not exist, so sessions cannot start: correct skill_id, or ${advice}`)
  })
  return (await Promise.all(notes)).flat()
}

export async function missingFiles(reader: Reader<Client>, ids: readonly string[]): Promise<Note[]> {
  const notes = [...new Set(ids)].map(async (id) => {
    const listed = reader.full ? (await reader.once(listedFiles)).get(id) : undefined
    const file = listed ?? (await reader.once(readFile, id))
    const expired = file?.expires_at && new Date(file.expires_at) <= reader.client.clock.now()
    if (file && !expired) return []
    const fault = file ? 'has expired' : 'does not exist'
    return missing(`the file ${id} ${fault}, so runs cannot start: upload it again and declare its new file_id`)
  })
  return (await Promise.all(notes)).flat()
}

function missing(message: string): Note[] {
  return [{ type: 'missing', message }]
}

async function listedSkills(reader: Reader<Client>, source: string): Promise<Set<string>> {
  return new Set((await reader.once(allSkills, source)).map(({ id }) => id))
}

function readSkill({ client }: Reader<Client>, id: string): Promise<Beta.BetaSkill | undefined> {
  return unlessNotFound(one(client.api.skills.retrieve(id)))
}

async function listedFiles({ client }: Reader<Client>): Promise<Map<string, Beta.BetaFileMetadata>> {
  const { items } = await firstPages(FILE_PAGES, (cursor) => client.api.files.list({ ...cursor, limit: LARGE_PAGE }))
  return new Map(items.map((file) => [file.id, file]))
}

function readFile({ client }: Reader<Client>, id: string): Promise<Beta.BetaFileMetadata | undefined> {
  return unlessNotFound(one(client.api.files.retrieveMetadata(id)))
}
