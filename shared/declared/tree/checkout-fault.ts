// A line of `=======` alone is also a Markdown heading, and prompts that teach editing use SEARCH and REPLACE markers.
const CONFLICT_MARKER = /^(?:<{7} (?!SEARCH)|>{7} (?!REPLACE))/m
const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n/

/** What git has left in a file in place of its real text, in words that follow the file's name. */
export function checkoutFault(text: string): string | undefined {
  if (LFS_POINTER.test(text)) return 'is a Git LFS pointer, and not the real file: run `git lfs pull`'
  const marker = text.search(CONFLICT_MARKER)
  if (marker < 0) return undefined
  return `has merge conflict markers at line ${text.slice(0, marker).split('\n').length}: finish the merge`
}
