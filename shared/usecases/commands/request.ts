import { randomUUID } from 'node:crypto'
import { covers, parseAddress, secretArgument } from '../../core/address.ts'
import type { DeclaredSecret } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import { EVERY_SCOPE } from '../../core/runtime.ts'
import { suggest } from '../../declared/nearest.ts'
import { audit } from '../../engine/audit.ts'
import {
  alertAbout,
  assertNotMigrated,
  type Engine,
  enqueue,
  readSecretRecords,
  targetNamed,
} from '../../engine/engine.ts'
import { findWritableSecret, type SecretChoice } from '../../engine/find-secret.ts'
import { Journal } from '../../ledger/journal.ts'
import { bundlePage, type PageName, targetPage, type WorkRequest } from '../../ledger/page.ts'
import { currentValue, isDeliverable, recordOf, type SecretRecord } from '../../ledger/secret-record.ts'
import { isMinted } from '../../reconcile/minting.ts'
import { queueScan } from './webhook.ts'

// Work asked for by a caller that can reach no platform and no secret of a bundle: it is saved, and a worker does it.

/** One target, or with none given all of them. */
export async function requestScan(engine: Engine, target?: string): Promise<void> {
  await assertNotMigrated(engine)
  await queueScan(engine, target)
  await audit(engine, 'scan', target ?? EVERY_SCOPE, 'Asked for a scan.')
}

/** Mends what a target's name, an address or the start of one covers. It never removes or replaces anything. */
export async function requestReconcile(engine: Engine, address: string): Promise<WorkRequest> {
  await assertNotMigrated(engine)
  const { config, resources } = await engine.declared.load()
  const target = targetNamed(config, parseAddress(address).scope)
  const covered = [...resources.values()].filter((resource) => covers(address, resource.address))
  if (covered.length === 0) {
    const known = [...resources.keys()].filter((other) => covers(target.name, other))
    throw new UserError(`nothing is declared at ${address}: ${suggest(address, known, 'declare something first')}`)
  }
  const writable = covered.filter(({ policy }) => policy.mode !== 'observe')
  if (writable.length === 0)
    throw new UserError(`${address} is in observe mode, so it is never written: change its policy first`)
  if (writable.every(({ kind }) => isMinted(kind))) throw mintedByHand(address, `apply ${address}`)

  const request = await save(
    engine,
    targetPage(target.name),
    { action: 'reconcile', address },
    'Asked to reconcile it.',
  )
  await enqueue(engine, 'reconcile', [target.name])
  return request
}

export async function requestRotation(engine: Engine, choice: SecretChoice): Promise<WorkRequest> {
  const { secret, record } = await secretChosen(engine, choice)
  const { address, owner, origin } = secret
  const name = secretArgument(address)
  if (owner) throw mintedByHand(owner, `rotate ${name}`)
  if (!origin && !isDeliverable(record))
    throw new UserError(`${address} has no issuer, and no value to send again: run \`driftwarden secret set ${name}\``)
  return askRotator(engine, secret, { action: 'rotate', generation: record?.generation ?? 0 }, 'Asked to rotate it.')
}

export async function requestRevocation(engine: Engine, choice: SecretChoice, reason: string): Promise<WorkRequest> {
  const { secret, record } = await secretChosen(engine, choice)
  if (!record || !currentValue(record))
    throw new UserError(`${secret.address} has no value on record, so there is nothing to revoke`)
  const { generation } = record
  return askRotator(engine, secret, { action: 'revoke', reason, generation }, `Asked to revoke it: ${reason}`)
}

type Work = Omit<WorkRequest, 'id' | 'actor' | 'at'>

async function secretChosen(
  engine: Engine,
  choice: SecretChoice,
): Promise<{ secret: DeclaredSecret; record: SecretRecord | undefined }> {
  await assertNotMigrated(engine)
  const desired = await engine.declared.load()
  const secret = findWritableSecret(desired, choice)
  return { secret, record: recordOf(await readSecretRecords(engine, desired), secret) }
}

async function askRotator(
  engine: Engine,
  { address, bundle }: DeclaredSecret,
  work: Omit<Work, 'address'>,
  message: string,
): Promise<WorkRequest> {
  const request = await save(engine, bundlePage(bundle), { ...work, address }, message)
  await enqueue(engine, 'rotate', [bundle])
  return request
}

/** It takes the place of a waiting request for the same work, so that asking again piles nothing up. */
async function save(engine: Engine, name: PageName, work: Work, message: string): Promise<WorkRequest> {
  const request = { id: randomUUID(), actor: engine.actor, at: engine.clock.now().toISOString(), ...work }
  const page = await engine.ledger.update(name, (draft) => {
    const others = draft.requests.filter(({ action, address }) => action !== work.action || address !== work.address)
    draft.requests = [...others, request]
    new Journal(engine, name, draft).audit(work.action, work.address, message)
  })
  await alertAbout(engine, page)
  return request
}

function mintedByHand(address: string, command: string): UserError {
  return new UserError(`only a signed-in person can mint ${address}: run \`driftwarden ${command}\``)
}
