import { type Address, parseAddress } from '../../core/address.ts'
import type { DeclaredSecret, DesiredState } from '../../core/desired-state.ts'
import { withIssuers } from '../../engine/connect.ts'
import { type Engine, readSecretRecords } from '../../engine/engine.ts'
import { formerSecret } from '../../engine/find-secret.ts'
import { noticeSecrets } from '../../engine/notice-secrets.ts'
import { revokeAndReplace } from '../../engine/revoke.ts'
import type { WorkRequest } from '../../ledger/page.ts'
import type { SecretRecord } from '../../ledger/secret-record.ts'
import { rotateSecret } from '../../rotation/rotate.ts'
import type { Answer } from './answer-requests.ts'

/** The secret that a request meant, as things are now. */
interface Meant {
  /** Where the ledger has its record. */
  address: Address
  record?: SecretRecord
  /** Its address differs while a rename has yet to be carried out. */
  declared?: DeclaredSecret
}

export async function trySecretRequest(engine: Engine, request: WorkRequest): Promise<Answer> {
  const desired = await engine.declared.load()
  return request.action === 'revoke' ? tryRevocation(engine, desired, request) : tryRotation(engine, desired, request)
}

async function tryRotation(engine: Engine, desired: DesiredState, request: WorkRequest): Promise<Answer> {
  const failed = (reason?: string): Answer => ({ outcome: 'failed', message: `Could not rotate it: ${reason}` })
  const meant = await findMeant(engine, desired, request)
  const { declared: secret } = meant
  if (!secret) return failed('It is no longer declared. To end its value, revoke it.')
  if (secret.policy.mode === 'observe') return failed('It is now in observe mode, so it is never written.')
  await carryOutRename(engine, desired, meant)

  const { generation: replacing = 0 } = request
  const rotation = { secret, reason: 'asked', byPerson: true, generation: replacing } as const
  const { outcome, generation, message } = await rotateSecret(withIssuers(engine, desired), rotation)
  if (outcome === 'blocked') return failed(message)
  if (outcome !== 'overtaken') return { outcome: 'reported' }
  return {
    outcome: 'done',
    message: `Generation ${replacing} had already been replaced, so nothing more was issued. Generation ${generation} is current.`,
  }
}

/** It goes by the ledger, so no change to the declarations can keep a leaked value alive. */
async function tryRevocation(engine: Engine, desired: DesiredState, request: WorkRequest): Promise<Answer> {
  await carryOutRename(engine, desired, await findMeant(engine, desired, request)).catch((error: unknown) => {
    engine.log.warn({ error: engine.redactor.explain(error) }, 'a rename failed; revoking under the old name')
  })
  const { address, record } = await findMeant(engine, desired, request)
  const secret = record && (desired.secrets.get(address) ?? formerSecret(address, record))
  const { reason = '', generation = 0 } = request
  const {
    revoked,
    replacement,
    todo = [],
  } = secret ? await revokeAndReplace(engine, desired, secret, reason, generation) : {}
  if (todo.length > 0) {
    const done = `The value is ${revoked ? 'revoked and barred' : 'barred, so it is never sent again'}.`
    return { outcome: 'failed', message: `${done} Left for you to do: ${todo.join(' ')}` }
  }
  if (!revoked) {
    const message = 'It no longer has a value on record, so nothing was revoked. Revoke it wherever it is accepted.'
    return { outcome: 'failed', message }
  }
  if (replacement) return { outcome: 'reported' }
  const isRepeat = record !== undefined && record.generation > generation
  const message = isRepeat
    ? 'It had already been barred and replaced. If its issuer cannot revoke, revoke it wherever it is accepted.'
    : 'The value is revoked, and barred for good.'
  return { outcome: 'done', message }
}

async function findMeant(engine: Engine, desired: DesiredState, request: WorkRequest): Promise<Meant> {
  const records = await readSecretRecords(engine, desired, [parseAddress(request.address).scope])
  const declaredAt = (address: Address): DeclaredSecret | undefined =>
    desired.secrets.get(address) ?? [...desired.secrets.values()].find(({ movedFrom }) => movedFrom === address)
  const ofLineage = [...records].filter(([, { lineage }]) => lineage === request.lineage).map(([address]) => address)
  // A request has no lineage if its secret had no value yet, or if the first release saved it.
  const candidates = ofLineage.length > 0 ? ofLineage : [request.address, declaredAt(request.address)?.address]
  const address = candidates.find((candidate) => candidate && records.has(candidate)) ?? request.address
  return { address, record: records.get(address), declared: declaredAt(address) }
}

async function carryOutRename(engine: Engine, desired: DesiredState, { address, declared }: Meant): Promise<void> {
  if (declared && declared.address !== address)
    await noticeSecrets(engine, desired, { bundles: [declared.bundle], only: declared.address })
}
