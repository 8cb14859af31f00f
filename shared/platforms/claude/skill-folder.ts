import { parseDocument } from 'yaml'
import * as z from 'zod'
import { UserError } from '../../core/errors.ts'
import type { FolderFile } from '../../core/placeholder.ts'

export const MANIFEST = 'SKILL.md'
const MAX_BYTES = 30 * 1024 * 1024

const NAME_RULE = 'needs a name of 1 to 64 lowercase letters, digits and hyphens'
const DESCRIPTION_RULE = 'needs a description of 1 to 1,024 characters'

const frontmatter = z.object(
  {
    name: z
      .string(NAME_RULE)
      .regex(/^[a-z0-9-]{1,64}$/, NAME_RULE)
      .refine((name) => !/claude|anthropic/.test(name), 'needs a name without "claude" or "anthropic" in it'),
    description: z.string(DESCRIPTION_RULE).trim().min(1, DESCRIPTION_RULE).max(1024, DESCRIPTION_RULE),
  },
  'needs a name and a description',
)

/** The skill's name, or what the API would refuse its manifest for. */
export function readManifest(text: string): { name: string } | { fault: string } {
  const header = /^\ufeff?---[ \t]*\r?\n(.*?)^---[ \t]*$/msy.exec(text)?.[1]
  if (header === undefined) return { fault: `${MANIFEST} must start with a name and a description between --- lines` }
  const document = parseDocument(header, { schema: 'failsafe', prettyErrors: false })
  const [error] = document.errors
  if (error) return { fault: `the frontmatter of ${MANIFEST} is not valid YAML: ${error.message}` }
  const parsed = frontmatter.safeParse({ name: document.get('name'), description: document.get('description') })
  return parsed.success ? parsed.data : { fault: `the frontmatter of ${MANIFEST} ${parsed.error.issues[0]?.message}` }
}

/** The API wants the files in one folder that has the skill's name, whatever the folder is called here. */
export function uploadsOf(files: readonly FolderFile[]): File[] {
  if (files.reduce((bytes, { content }) => bytes + content.length, 0) >= MAX_BYTES)
    throw new UserError('a skill must be under 30 MB: take some files out of its folder')
  // Decoding drops a byte order mark, which would hide the frontmatter from the API.
  const text = new TextDecoder().decode(files.find(({ path }) => path === MANIFEST)?.content)
  const manifest = readManifest(text)
  if ('fault' in manifest) throw new UserError(manifest.fault)
  return files.map(({ path, content }) => new File([path === MANIFEST ? text : content], `${manifest.name}/${path}`))
}
