import { withLineEndings } from '../core/line-endings.ts'
import type { FolderFile } from '../core/placeholder.ts'

/** Whether two folders differ in nothing but the line endings of their text files. */
export function sameFiles(declared: readonly FolderFile[], uploaded: readonly FolderFile[]): boolean {
  const others = new Map(uploaded.map(({ path, content }) => [path, content]))
  const hasTwin = ({ path, content }: FolderFile): boolean => {
    const other = others.get(path)
    return other !== undefined && Buffer.compare(withLineEndings(content, '\n'), withLineEndings(other, '\n')) === 0
  }
  return declared.length === others.size && declared.every(hasTwin)
}
