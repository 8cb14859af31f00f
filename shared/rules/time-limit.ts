import { runInNewContext } from 'node:vm'

/** Runs synchronous work, and stops it wherever it is once the time is up. Says whether it finished. */
export function finishesWithin(milliseconds: number, work: () => void): boolean {
  try {
    runInNewContext('work()', { work }, { timeout: milliseconds })
    return true
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return false
    throw error
  }
}
