import type { FC } from 'hono/jsx'
import { covers } from '../../../core/address.ts'
import type { Catalog } from '../../../core/catalog.ts'
import type { SecretSummary } from '../../../usecases/queries/list-secrets.ts'
import type { ResourceOutput } from '../../../usecases/queries/outputs.ts'
import type { OpenFinding, TargetStatus } from '../../../usecases/queries/status.ts'
import { Badge, label, type Tone } from './text.tsx'

interface SyncStatusProps {
  resource: ResourceOutput
  /** Its own, the most severe first. */
  findings: readonly OpenFinding[]
  targets: readonly TargetStatus[]
  catalog: Catalog
}

/** Having no finding means "in sync" only where a scan has read the target. */
export const SyncStatus: FC<SyncStatusProps> = ({ resource, findings: [worst], targets, catalog }) => {
  if (worst) return <Badge tone={worst.severity}>{label(worst.type)}</Badge>
  const wasRead = targets.some(({ name, lastScan }) => covers(name, resource.address) && lastScan?.readable)
  const wasSeen = resource.id || catalog.kinds.get(resource.kind)?.onlyAsserts
  return wasRead && wasSeen ? <Badge tone="good">In sync</Badge> : <Badge tone="info">Unknown</Badge>
}

const SECRET_TONES: Record<SecretSummary['state'], Tone> = {
  empty: 'info',
  current: 'good',
  rotating: 'low',
  revoked: 'critical',
}

export const SecretState: FC<{ secret: SecretSummary; now: Date }> = ({ secret: { state, expiresAt }, now }) =>
  state === 'current' && expiresAt && new Date(expiresAt) <= now ? (
    <Badge tone="high">Expired</Badge>
  ) : (
    <Badge tone={SECRET_TONES[state]}>{label(state)}</Badge>
  )
