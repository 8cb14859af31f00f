import { mkdirSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'

// A project's reader does not trust the times of a file that changed in the last two seconds, and reads it again at
// each call. A test's files are never older than that, so most of a short test would go on reading them.

const realNow = Date.now
let writes = 0

/** Until the test ends, the reader takes every file for old enough. `new Date()` still gives the real time. */
export function trustFileTimes(): void {
  Date.now = () => realNow() + 2001
  onTestFinished(() => {
    Date.now = realNow
  })
}

/** Gives the file, and each folder on the way, a time that none has had. Two writes can fall in one tick of the clock. */
export function writeInProject(dir: string, path: string, content: string | Uint8Array): void {
  mkdirSync(dirname(join(dir, path)), { recursive: true })
  writeFileSync(join(dir, path), content)
  const time = ++writes
  const names = path.split('/')
  for (let depth = 0; depth <= names.length; depth++) utimesSync(join(dir, ...names.slice(0, depth)), time, time)
}
