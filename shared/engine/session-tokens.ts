import type { Address } from '../core/address.ts'
import { groupBy, own } from '../core/data.ts'
import type { DesiredState, Resource, SecretField } from '../core/desired-state.ts'
import type { Kind } from '../core/kind.ts'
import { all, inParallel } from '../core/parallel.ts'
import { sentence } from '../core/text.ts'
import { pauseOn } from '../ledger/controls.ts'
import { LeaseLost } from '../ledger/lease.ts'
import { isSameFailure } from '../ledger/retry.ts'
import { generationHeld, isDeliverable, type SecretRecord, type SecretRecords } from '../ledger/secret-record.ts'
import { SecretValues } from '../reconcile/apply/secret-values.ts'
import { type LockedSecret, withSecretLock } from '../rotation/locked-secret.ts'
import { connect, withIssuers } from './connect.ts'
import { type Engine, servicePage, targetNamed } from './engine.ts'
import { MAX_ACTIVE } from './incidents/enforce.ts'
import { type Known, readKnown } from './incidents/subject.ts'
import { trustedSessions } from './incidents/trusted-sessions.ts'

// A session keeps the tokens that its launcher had when it started. Once the launcher has a new one, its sessions are
// sent that too, and only then does the old one's overlap begin.

/** A finished session stays idle for good, so only the newest are taken to be worth a token. */
const MAX_IDLE = 100

/** A launcher of ours that uses one secret. `kind` is what its sessions run. */
interface Holder {
  known: Known
  kind: Kind
  launcher: Resource
  fields: readonly SecretField[]
}

/** Brings sessions up to date. Resolves to the secrets of which some session may still need an old value. */
export async function updateSessions(
  engine: Engine,
  desired: DesiredState,
  records: SecretRecords,
): Promise<Set<Address>> {
  const waiting = new Set<Address>()
  await inParallel([...(await holdersBehind(engine, desired, records))], async ([address, holders]) => {
    const [secret, record] = [desired.secrets.get(address), records.get(address)]
    waiting.add(address)
    if (!secret || !record) return
    const service = await servicePage(engine)
    const ready = holders.filter(
      (holder) => holdsCurrent(holder, record) && (record.urgent || !pauseOn(service, holder.launcher.target)),
    )
    if (ready.length === 0 || engine.shouldStop()) return
    await withSecretLock(withIssuers(engine, desired), secret, record, async (locked) => {
      if (locked.record.generation !== record.generation) return
      for (const holder of ready) if (isBehind(holder.launcher, locked.record)) await serve(engine, locked, holder)
      if (!holders.some(({ launcher }) => isBehind(launcher, locked.record))) waiting.delete(address)
    })
  })
  return waiting
}

/** By secret. */
async function holdersBehind(
  engine: Engine,
  desired: DesiredState,
  records: SecretRecords,
): Promise<Map<Address, Holder[]>> {
  const runs = new Map([...engine.catalog.kinds.values()].map((kind) => [kind.sessions?.launcherKind, kind]))
  const behind = new Map<Address, Holder[]>()
  const knownOf = new Map<string, Known>()
  for (const launcher of desired.resources.values()) {
    const kind = runs.get(launcher.kind.name)
    if (!kind || launcher.policy.mode === 'observe') continue
    for (const [secret, fields] of groupBy(launcher.secrets, ({ address }) => address)) {
      if (!isBehind(launcher, records.get(secret))) continue
      const target = targetNamed(desired.config, launcher.target)
      const known = knownOf.get(target.name) ?? (await readKnown(engine, desired, target))
      knownOf.set(target.name, known)
      const binding = known.bindings.get(launcher.address)
      if (!binding || binding.gone || binding.matched) continue
      const holders = behind.get(secret) ?? []
      holders.push({ known, kind, launcher, fields })
      behind.set(secret, holders)
    }
  }
  return behind
}

/** A first value replaces nothing of ours. */
function isBehind({ address }: Resource, record: SecretRecord | undefined): boolean {
  return record !== undefined && record.generation > (own(record.sessions ?? {}, address)?.generation ?? 1)
}

/** So each session that it starts from now on has the current value. */
function holdsCurrent({ known, launcher, fields }: Holder, record: SecretRecord): boolean {
  const { sent } = known.bindings.get(launcher.address) ?? {}
  const isCurrent = ({ path, key }: SecretField): boolean =>
    generationHeld(sent?.[path], record, key) === record.generation
  return isDeliverable(record) && !record.dispute && fields.every(isCurrent)
}

async function serve(engine: Engine, locked: LockedSecret, holder: Holder): Promise<void> {
  const { address } = holder.launcher
  const before = own(locked.record.sessions ?? {}, address)
  const after = await sendToSessions(engine, locked, holder).then(
    () => ({ generation: locked.record.generation, trouble: undefined }),
    (error: unknown) => {
      if (error instanceof LeaseLost) throw error
      return { generation: before?.generation ?? 1, trouble: sentence(engine.redactor.explain(error)) }
    },
  )
  if (after.trouble && isSameFailure(before?.trouble, after.trouble)) return
  await locked.save((record) => ({ ...record, sessions: { ...record.sessions, [address]: after } }))
}

async function sendToSessions(engine: Engine, { record, lease }: LockedSecret, holder: Holder): Promise<void> {
  const { known, kind, fields } = holder
  const [sessions, launcher] = [kind.sessions, known.bindings.get(holder.launcher.address)?.id]
  if (!sessions || !launcher) return
  const client = await connect(engine, known.target, lease)
  // In this order, so that one which finishes in between is in the second list.
  const active = await sessions.list(client, { launcher, state: 'active', limit: MAX_ACTIVE })
  const idle = await sessions.list(client, { launcher, state: 'idle', limit: MAX_IDLE })
  const started = [...active.sessions, ...idle.sessions].filter((session) => session.launcher === launcher)
  if (started.length === 0) return
  const values = new SecretValues(engine)
  const outgoing = await all(fields.map((field) => values.outgoingValue(field, record)))
  await inParallel(await trustedSessions(engine, client, holder, started), async (session) => {
    for (const { field, value } of outgoing) await sessions.sendSecret(client, session, field.segments, value)
  })
}
