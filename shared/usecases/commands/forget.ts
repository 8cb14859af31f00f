import { type Address, addressOf, covers, isOfKind, parseAddress, SECRET_KIND } from '../../core/address.ts'
import type { DesiredState } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import { someOf } from '../../core/text.ts'
import { suggest } from '../../declared/nearest.ts'
import { audit } from '../../engine/audit.ts'
import {
  alertAbout,
  assertBundleExists,
  assertNotMigrated,
  type Engine,
  readSecretRecords,
  targetNamed,
} from '../../engine/engine.ts'
import { findLeftBehind } from '../../engine/left-behind.ts'
import { withTarget } from '../../engine/read-target.ts'
import { reviewSecrets } from '../../engine/review-secrets.ts'
import { Journal } from '../../ledger/journal.ts'
import { bundlePage, type Page, targetPage } from '../../ledger/page.ts'
import type { SecretValue } from '../../ledger/secret-record.ts'
import { currentValue } from '../../ledger/secret-record.ts'
import { isMinted } from '../../reconcile/minting.ts'
import { amend } from '../../rotation/transitions.ts'

export interface Forgotten {
  /** The live id, where a whole address was given. */
  id?: string
  forgotten: { address: Address; id: string }[]
  /** What is beneath the same start, and stays since it is still declared. */
  declared: Address[]
}

/**
 * Drops from the ledger the orphan with this address, or every orphan beneath a target or a target and kind.
 * The live resources are left as they are, and are unmanaged from then on.
 */
export async function forget(engine: Engine, start: string, { bundle }: { bundle?: string } = {}): Promise<Forgotten> {
  await assertNotMigrated(engine)
  const desired = await engine.declared.load({ allowEmpty: true })
  if (desired.resources.has(start) || desired.secrets.has(start))
    throw new UserError(`${start} is still declared: remove its declaration first`)
  if (isOfKind(start, SECRET_KIND)) return forgetSecret(engine, desired, start)
  assertBundleExists(desired.config, bundle)
  const isWhole = parseAddress(start).name !== ''
  const target = targetNamed(desired.config, parseAddress(start).scope)
  const name = targetPage(target.name)
  const isChosen = (thing: { address: Address; bundle: string }): boolean =>
    covers(start, thing.address) && thing.bundle === (bundle ?? thing.bundle)
  const declared = [...desired.resources.values()].filter(isChosen).map(({ address }) => address)

  const isToken = ({ address }: Orphan): boolean =>
    target.kinds.some((kind) => isMinted(kind) && isOfKind(address, kind.name))

  return withTarget(engine, target, async (lease) => {
    const orphans = orphansIn(await engine.ledger.read(name), desired)
    const chosen = orphans.filter((orphan) => isChosen(orphan) && (isWhole || !orphan.isMoving))
    // What a broken bundle declares today is not known, and so neither is what is an orphan of it.
    const unsure = isWhole ? undefined : chosen.find((orphan) => desired.broken.has(orphan.bundle))
    if (unsure) {
      throw new UserError(
        `bundle ${unsure.bundle} has problems, so nothing was forgotten: run \`driftwarden validate\``,
      )
    }
    if (chosen.length === 0) throw new UserError(noOrphan(start, isWhole, declared, orphans))

    const forgotten = chosen.map(({ address, id }) => ({ address, id }))
    const addresses = new Set(chosen.map(({ address }) => address))
    const page = await engine.ledger.update(name, (draft) => {
      lease.assertHeld()
      const journal = new Journal(engine, name, draft)
      journal.observe(
        [],
        ({ address }) => addresses.has(address),
        () => 'unwatched',
      )
      for (const { address, id } of forgotten) {
        draft.bindings.delete(address)
        draft.attempts.delete(address)
        journal.audit('forget', address, `Stopped tracking ${id}.`)
      }
    })
    await alertAbout(engine, page)
    for (const { address, id, bundle } of chosen.filter(isToken))
      await letGo(engine, addressOf(bundle, SECRET_KIND, parseAddress(address).name), ({ handle }) => handle === id)
    return { ...(isWhole && { id: forgotten[0]?.id }), forgotten, declared }
  })
}

async function forgetSecret(engine: Engine, desired: DesiredState, address: Address): Promise<Forgotten> {
  const bundles = [parseAddress(address).scope]
  const records = await readSecretRecords(engine, desired, bundles)
  const last = currentValue(records.get(address))
  if (!last || !(await findLeftBehind(engine, desired, records)).has(address))
    throw new UserError(`the ledger has no value of ${address} that is left behind`)
  const id = last.handle ?? last.id
  await letGo(engine, address, (value) => value.id === last.id)
  await audit(engine, 'forget', address, `Stopped tracking ${id}.`)
  await reviewSecrets(engine, desired, { bundles })
  return { id, forgotten: [{ address, id }], declared: [] }
}

/** The value goes on working, and is no longer reported. Declaring its secret again takes it back. */
async function letGo({ ledger }: Engine, address: Address, isMeant: (value: SecretValue) => boolean): Promise<void> {
  await ledger.update(bundlePage(parseAddress(address).scope), (draft) => {
    const record = draft.secrets.get(address)
    const last = currentValue(record)
    if (record && last && isMeant(last)) draft.secrets.set(address, amend(record, last.id, { forgotten: true }))
  })
}

interface Orphan {
  address: Address
  id: string
  bundle: string
  /** A `moved_from` names it, so the next scan gives it to a declaration. It goes only if it is named outright. */
  isMoving: boolean
}

function orphansIn({ bindings }: Page, { resources }: DesiredState): Orphan[] {
  const unbound = [...resources.values()].filter(({ address }) => !bindings.has(address))
  const moving = new Set(unbound.map(({ movedFrom, bundle }) => `${bundle} ${movedFrom}`))
  return [...bindings]
    .filter(([address]) => !resources.has(address))
    .map(([address, { id, bundle }]) => ({ address, id, bundle, isMoving: moving.has(`${bundle} ${address}`) }))
}

function noOrphan(start: string, isWhole: boolean, declared: Address[], orphans: readonly Orphan[]): string {
  const fault = `the ledger has no orphan ${isWhole ? '' : 'beneath '}${start}`
  if (declared.length > 0) return `${fault}: first remove the declarations of ${someOf(declared)}`
  const others = orphans.filter(({ isMoving }) => !isMoving).map(({ address }) => address)
  if (others.some((address) => covers(start, address))) return `${fault} in that bundle: leave out --bundle`
  return others.length > 0 ? `${fault}: ${suggest(start, others)}` : fault
}
