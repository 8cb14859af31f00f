import { randomUUID } from 'node:crypto'
import { readFileSync, readlinkSync } from 'node:fs'
import { hostname } from 'node:os'
import { digest } from '../../core/data.ts'
import type { ProcessIdentity } from '../../core/runtime.ts'

export function localProcess(): ProcessIdentity {
  const space = pidSpace()
  return {
    id: `${space}:${process.pid}:${randomUUID().slice(0, 8)}`,
    hasEnded(id) {
      const [theirSpace, pid] = id.split(':')
      return theirSpace === space && isGone(Number(pid))
    },
  }
}

/** Where a pid means something. Containers may share a folder and a host name, and yet not see each other's pids. */
function pidSpace(): string {
  if (process.platform !== 'linux') return digest([process.platform, hostname()])
  try {
    return digest([
      hostname(),
      readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'),
      readlinkSync('/proc/self/ns/pid'),
    ])
  } catch {
    return digest(randomUUID())
  }
}

function isGone(pid: number): boolean {
  try {
    process.kill(pid, 0)
    return false
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH'
  }
}
