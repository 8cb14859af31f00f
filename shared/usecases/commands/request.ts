import { randomUUID } from 'node:crypto'
import { covers, parseAddress, secretArgument } from '../../core/address.ts'
import type { DeclaredSecret, DesiredState } from '../../core/desired-state.ts'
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
import { findSecret, findSecretToRevoke, onlyObserved, type SecretChoice } from '../../engine/find-secret.ts'
import { findSubject } from '../../engine/incidents/subject.ts'
import { Journal } from '../../ledger/journal.ts'
import { bundlePage, type PageName, targetPage, type WorkRequest } from '../../ledger/page.ts'
import { currentValue, recordOf } from '../../ledger/secret-record.ts'
import { isMinted } from '../../reconcile/minting.ts'
import { queueScan } from './webhook.ts'

// Work asked for by a caller that can reach no platform and no secret of a bundle: it is saved, and a worker does it.

/** One target, or with none given all of them. */
export async function requestScan(engine: Engine, target?: string): Promise<void> {
  await assertNotMigrated(engine)
  await queueScan(engine, target)
  await audit(engine, 'scan', target ?? EVERY_SCOPE, 'Asked for a scan.')
}

/** The secret has come past the generation that a request meant to replace, so nothing was saved. */
export class Overtaken extends UserError {
  override readonly name = 'Overtaken'
}

/** Mends what a target's name, an address or the start of one covers. It never removes or replaces anything. */
export async function requestReconcile(engine: Engine, address: string): Promise<WorkRequest> {
  await assertNotMigrated(engine)
  const desired = await engine.declared.load()
  const target = targetNamed(desired.config, parseAddress(address).scope)
  const refusal = whyNotReconcile(desired, address)
  if (refusal) throw new UserError(refusal)

  const request = await save(
    engine,
    targetPage(target.name),
    { action: 'reconcile', address },
    'Asked to reconcile it.',
  )
  await enqueue(engine, 'reconcile', [target.name])
  return request
}

/** Asked when a request is made, and again when it is carried out. */
export function whyNotReconcile({ resources }: DesiredState, address: string): string | undefined {
  const covered = [...resources.values()].filter((resource) => covers(address, resource.address))
  if (covered.length === 0) {
    const known = [...resources.keys()].filter((other) => covers(parseAddress(address).scope, other))
    return `nothing is declared at ${address}: ${suggest(address, known, 'declare something first')}`
  }
  const writable = covered.filter(({ policy }) => policy.mode !== 'observe')
  if (writable.length === 0) return onlyObserved(address)
  const what = resources.has(address) ? address : `the tokens of ${address}`
  return writable.every(({ kind }) => isMinted(kind)) ? mintedByHand(what, `apply ${address}`) : undefined
}

/** `hasValue`: its current value still works. */
export function whyNotRotate(secret: DeclaredSecret, hasValue: boolean): string | undefined {
  const { address, owner, origin, policy } = secret
  const name = secretArgument(address)
  if (policy.mode === 'observe') return onlyObserved(address)
  if (owner) return mintedByHand(owner, `rotate ${name}`)
  if (origin || hasValue) return undefined
  return `${address} has no issuer, and no value to send again: run \`driftwarden secret set ${name}\``
}

/** `replacing` is the generation that the caller saw. By default it is the current one. */
export async function requestRotation(engine: Engine, choice: SecretChoice, replacing?: number): Promise<WorkRequest> {
  await assertNotMigrated(engine)
  const desired = await engine.declared.load()
  const secret = findSecret(desired, choice)
  const record = recordOf(await readSecretRecords(engine, desired), secret)
  const { address } = secret
  const { generation = 0, lineage } = record ?? {}
  const refusal = whyNotRotate(secret, currentValue(record)?.state === 'active')
  if (refusal) throw new UserError(refusal)
  if (replacing !== undefined && replacing < generation) {
    throw new Overtaken(
      `generation ${replacing} of ${address} has already been replaced: to rotate it once more, name generation ${generation}`,
    )
  }
  if (replacing !== undefined && replacing > generation)
    throw new UserError(`${address} has no generation ${replacing}: its current one is ${generation}`)
  return askRotator(engine, secret, { action: 'rotate', generation, lineage }, 'Asked to rotate it.')
}

export async function requestRevocation(engine: Engine, choice: SecretChoice, reason: string): Promise<WorkRequest> {
  await assertNotMigrated(engine)
  const desired = await engine.declared.load()
  const secret = await findSecretToRevoke(engine, desired, choice)
  const record = recordOf(await readSecretRecords(engine, desired, [secret.bundle]), secret)
  if (!record || !currentValue(record))
    throw new UserError(`${secret.address} has no value on record, so there is nothing to revoke`)
  const { generation, lineage } = record
  return askRotator(engine, secret, { action: 'revoke', reason, generation, lineage }, `Asked to revoke it: ${reason}`)
}

/** A worker reads the platform, and saves what it finds. */
export async function requestInvestigation(engine: Engine, given: string): Promise<WorkRequest> {
  await assertNotMigrated(engine)
  const { address, known } = await findSubject(engine, given, 'ledger')
  const { name } = known.target
  const request = await save(engine, targetPage(name), { action: 'investigate', address }, 'Asked to investigate it.')
  await enqueue(engine, 'reconcile', [name])
  return request
}

type Work = Omit<WorkRequest, 'id' | 'actor' | 'at' | 'trace' | 'waiting'>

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
  const { actor, trace, clock } = engine
  const request = { id: randomUUID(), actor, at: clock.now().toISOString(), trace, ...work }
  const page = await engine.ledger.update(name, (draft) => {
    const others = draft.requests.filter(({ action, address }) => action !== work.action || address !== work.address)
    const isRepeat = others.length < draft.requests.length
    draft.requests = [...others, request]
    const note = isRepeat ? ' This takes the place of the same request, which had no outcome yet.' : ''
    new Journal(engine, name, draft).audit(work.action, work.address, message + note)
  })
  await alertAbout(engine, page)
  return request
}

function mintedByHand(address: string, command: string): string {
  return `only a signed-in person can mint ${address}: run \`driftwarden ${command}\``
}
