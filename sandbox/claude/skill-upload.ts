import { parseDocument } from 'yaml'
import * as z from 'zod'
import type { Upload } from '../server/incoming.ts'
import { parse, refuse, refuseRepeats } from '../server/refusal.ts'

const MAX_BYTES = 30 * 1024 * 1024

const Frontmatter = z.object({
  name: z
    .string()
    .regex(/^[a-z0-9-]{1,64}$/, 'expected at most 64 lowercase letters, digits and hyphens')
    .refine((name) => !/claude|anthropic/.test(name), 'contains a reserved word')
    .optional(),
  description: z.string().min(1).max(1024),
})

export interface SkillUpload {
  name: string
  description: string
  files: Record<string, string>
}

export function readSkillUpload(uploads: Upload[]): SkillUpload {
  const parts = uploads.filter(({ field }) => field === 'files[]')
  if (parts.reduce((bytes, { content }) => bytes + content.length, 0) > MAX_BYTES) {
    refuse(413, 'files: a skill must be under 30 MB')
  }
  const paths = parts.map(({ name }) => name)
  refuseRepeats('files', paths)
  const folder = paths[0]?.split('/')[0] ?? refuse(400, 'files: at least one file is required')
  if (paths.some((path) => !path.startsWith(`${folder}/`) || path.split('/').includes('..'))) {
    refuse(400, 'files: all must be inside one top-level directory')
  }
  const files = Object.fromEntries(parts.map(({ name, content }) => [name, new TextDecoder().decode(content)]))
  const manifest = files[`${folder}/SKILL.md`] ?? refuse(400, `files: ${folder}/SKILL.md is missing`)
  const header = manifest.match(/^---\r?\n(.*?)\r?\n---/s)?.[1] ?? refuse(400, 'SKILL.md: must start with frontmatter')
  const document = parseDocument(header)
  if (document.errors.length > 0) refuse(400, 'SKILL.md: the frontmatter is not valid YAML')
  const { name = folder, description } = parse(Frontmatter, document.toJS())
  if (name !== folder) refuse(400, `files: the directory "${folder}" must have the skill's name, "${name}"`)
  return { name, description, files }
}
