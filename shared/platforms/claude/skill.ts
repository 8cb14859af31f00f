import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import * as z from 'zod'
import { UserError } from '../../core/errors.ts'
import { type Creation, defineKind, type Live, type Reader } from '../../core/kind.ts'
import { folderRef } from '../../core/placeholder.ts'
import type { Client } from './client.ts'
import { listOf } from './lists.ts'
import { everyPage, PAGE, type Pager } from './paging.ts'
import { malformed, one } from './reply.ts'
import { found, removed } from './resource.ts'
import type { Body, Same, Shape } from './sdk-shape.ts'
import { MANIFEST, readManifest, uploadsOf } from './skill-folder.ts'

const schema = z.strictObject({
  display_name: z
    .string()
    .regex(/^.{1,255}$/u, 'write one line of at most 255 characters')
    .nullish()
    .describe("Cannot be changed later. Defaults to the declaration's name."),
  content: folderRef
    .superRefine(({ manifest }, context) => {
      const read = manifest === undefined ? undefined : readManifest(manifest)
      if (read && 'fault' in read) context.addIssue({ code: 'custom', message: read.fault })
    })
    .optional()
    .describe(`The folder to upload, with its ${MANIFEST}. Without it, the skill can only be watched.`),
})
type Skill = z.infer<typeof schema>
type Spec = Skill & { display_name: string }
export type MatchesSdk = Same<Shape<Omit<Skill, 'content'>>, Shape<Omit<Body<Beta.SkillCreateParams>, 'files'>>>

export function allSkills(reader: Reader<Client>, source: string): Promise<{ id: string }[]> {
  return source === 'custom' ? reader.once(customSkills) : everyPage(pagerOf(reader, source))
}

function customSkills(reader: Reader<Client>): Promise<Live[]> {
  return listOf(reader, 'claude.skill', pagerOf(reader, 'custom'), toLive)
}

function pagerOf({ client }: Reader<Client>, source: string): Pager<Beta.BetaSkill> {
  return (cursor) => client.api.skills.list({ ...cursor, source, limit: PAGE })
}

function toLive({ id, display_name, latest_version_id, created_at, updated_at }: Beta.BetaSkill): Live {
  if (typeof display_name !== 'string' || typeof latest_version_id !== 'string') throw malformed(`in ${id}`)
  return {
    id,
    name: display_name,
    spec: { display_name },
    createdAt: created_at,
    ...atVersion(latest_version_id, updated_at),
  }
}

/** Contents cannot be read back, but each upload makes a new version. An upload's reply dates only that version. */
function atVersion(id: string, time: string): Partial<Live> {
  return { version: id, seal: id, revision: Date.parse(time), selfRevised: true }
}

async function uploads({ spec, files }: Creation<Spec>): Promise<File[]> {
  if (spec.content) return uploadsOf(await files())
  throw new UserError(`the skill ${spec.display_name} has no folder to upload: add content: { dir: PATH } to its spec`)
}

export const skill = defineKind<Client, Skill, Spec>({
  name: 'claude.skill',
  summary: 'A folder of instructions and scripts that agents can load.',
  schema,
  traits: { display_name: { immutable: true }, content: { folder: MANIFEST } },
  normalise: (declared, name) => ({ ...declared, display_name: declared.display_name ?? name }),
  identity: (spec) => String(spec.display_name),
  recognisedBy: 'creation time',
  removals: ['delete'],

  list: (reader) => reader.once(customSkills),
  get: ({ client }, id) => found(client.api.skills.retrieve(id), toLive),
  async create({ api }, creation) {
    const files = await uploads(creation)
    return toLive(await one(api.skills.create({ display_name: creation.spec.display_name, files })))
  },
  async update({ api }, update) {
    if (!update.fields.has('content')) return update.live
    const version = await one(api.skills.versions.create(update.live.id, { files: await uploads(update) }))
    return { ...update.live, ...atVersion(version.id, version.created_at) }
  },
  remove: ({ api }, { live }) => removed('delete', api.skills.delete(live.id)),
})
