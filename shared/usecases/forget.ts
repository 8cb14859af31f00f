import { type Address, parseAddress } from '../core/address.ts'
import { own } from '../core/data.ts'
import { UserError } from '../core/errors.ts'
import { suggest } from '../declared/nearest.ts'
import { Journal } from '../ledger/journal.ts'
import { targetPage } from '../ledger/page.ts'
import { type Engine, servicePage, targetNamed } from './engine.ts'
import { alertAbout, holdingTarget } from './visit.ts'

/** Drops an orphan from the ledger. The live resource is left as it is, and is unmanaged from then on. */
export async function forget(engine: Engine, address: Address): Promise<{ id: string }> {
  await servicePage(engine)
  const { resources, config } = await engine.declared.load({ allowEmpty: true })
  if (resources.has(address)) throw new UserError(`${address} is still declared: remove its declaration first`)
  const target = targetNamed(config, parseAddress(address).scope)
  const name = targetPage(target.name)

  return holdingTarget(engine, target, async () => {
    const { bindings } = await engine.ledger.read(name)
    const binding = own(bindings, address)
    if (!binding) {
      const orphans = Object.keys(bindings).filter((bound) => !resources.has(bound))
      throw new UserError(
        `the ledger has no orphan ${address}${orphans.length > 0 ? `: ${suggest(address, orphans)}` : ''}`,
      )
    }
    const page = await engine.ledger.update(name, (draft) => {
      delete draft.bindings[address]
      delete draft.attempts[address]
      const journal = new Journal(engine, name, draft)
      journal.observe([], (finding) => finding.address === address)
      journal.audit('forget', address, `Stopped tracking ${binding.id}.`)
    })
    await alertAbout(engine, page)
    return { id: binding.id }
  })
}
