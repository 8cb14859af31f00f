import { basename, dirname } from 'node:path'
import { LIMITS } from '../limits.ts'
import { type Disk, textIn, Unreadable } from './disk.ts'

export const MARKDOWN = /\.(md|markdown)$/i

const KIND = '(?:agent|environment|memory_store|deployment)'
const NAMED_AS_KIND = new RegExp(`^${KIND}\\.\\w+$`)
/** How ant tells a file's kind from its folder and name. */
const PLACED_AS_KIND = new RegExp(`^(?:${KIND}|vault)s/|/${KIND}[_.-]`, 'i')
const RESOURCE_KEY = new RegExp(`^(?:model:|type: *["']?(?:${KIND}|vault)\\b)`, 'm')
const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)/s

/** Whether a Markdown file seems to be written for `ant apply`. A README, or a prompt that is not in use, does not. */
export function isAntMarkdown(disk: Disk, path: string): boolean {
  const name = basename(path)
  if (NAMED_AS_KIND.test(name)) return true
  try {
    const [, matter] = FRONT_MATTER.exec(textIn(disk.read(path, LIMITS.textBytes))) ?? []
    if (matter === undefined) return false
    return RESOURCE_KEY.test(matter) || PLACED_AS_KIND.test(`${basename(dirname(path))}/${name}`)
  } catch (error) {
    if (error instanceof Unreadable) return false
    throw error
  }
}
