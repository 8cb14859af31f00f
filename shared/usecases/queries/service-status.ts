import { parseAddress } from '../../core/address.ts'
import { type Engine, targetsOf } from '../../engine/engine.ts'
import { type Pause, SERVICE_PAGE, type WorkRequest } from '../../ledger/page.ts'
import { givesUpAt, isAboutTarget, nextTry } from '../../ledger/requests.ts'
import { unlessInFuture } from '../../ledger/scan-status.ts'
import { describeQuarantine, type OpenQuarantine } from './quarantines.ts'
import { type Status, status } from './status.ts'

/** A request that has no outcome yet. */
export interface OpenRequest extends Pick<WorkRequest, 'action' | 'address' | 'actor' | 'at' | 'trace'> {
  /** `queued`: no worker has come to it yet. */
  state: 'queued' | 'waiting'
  /** Why it waits. */
  reason?: string
  tries: number
  /** The first run from this time on takes it up. */
  nextTry: string
  givesUpAt?: string
}

export interface ServiceStatus extends Status {
  /** The oldest first. */
  requests: OpenRequest[]
  /** Every pause. A target's `pause` is only the latest that stops it. */
  pauses: Pause[]
  quarantines: OpenQuarantine[]
}

/** The status, with what people have asked of the service. It reads no platform. */
export async function serviceStatus(engine: Engine, { bundle }: { bundle?: string } = {}): Promise<ServiceStatus> {
  const found = await status(engine, { bundle })
  const pages = await engine.ledger.readAll()
  const now = engine.clock.now()
  const targets = targetsOf(await engine.declared.config(), bundle).map(({ name }) => name)
  const concernsTarget = (target?: string): boolean => !bundle || !target || targets.includes(target)
  const concernsBundle = ({ action, address }: WorkRequest): boolean => {
    const { scope } = parseAddress(address)
    return isAboutTarget({ action }) ? concernsTarget(scope) : scope === (bundle ?? scope)
  }
  return {
    ...found,
    targets: found.targets.map((target) => ({ ...target, lastScan: unlessInFuture(target.lastScan, now) })),
    requests: [...pages.values()]
      .flatMap(({ requests }) => requests.filter(concernsBundle))
      .sort((a, b) => Date.parse(a.at) - Date.parse(b.at))
      .map((request) => describe(request, now)),
    pauses: pages.get(SERVICE_PAGE)?.pauses.filter(({ target }) => concernsTarget(target)) ?? [],
    quarantines: (pages.get(SERVICE_PAGE)?.quarantines ?? [])
      .filter(({ target }) => concernsTarget(target))
      .map(describeQuarantine),
  }
}

function describe(request: WorkRequest, now: Date): OpenRequest {
  const { action, address, actor, at, trace, waiting } = request
  return {
    ...{ action, address, actor, at, trace },
    state: waiting ? 'waiting' : 'queued',
    reason: waiting?.reason,
    tries: waiting?.count ?? 0,
    nextTry: nextTry(request, now).toISOString(),
    givesUpAt: givesUpAt(request),
  }
}
