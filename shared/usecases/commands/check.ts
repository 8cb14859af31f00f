import type { Address } from '../../core/address.ts'
import { UserError } from '../../core/errors.ts'
import { suggest } from '../../declared/nearest.ts'
import { audit } from '../../engine/audit.ts'
import { connect } from '../../engine/connect.ts'
import { assertNotMigrated, type Engine, targetNamed } from '../../engine/engine.ts'
import { scanTarget } from '../../engine/scan-target.ts'
import { targetPage } from '../../ledger/page.ts'

export interface Checked {
  address: Address
  works: boolean
  /** Why not, and what to do. */
  trouble?: string
}

/** Has the platform try a credential, and opens or ends its finding by the answer. */
export async function checkCredential(engine: Engine, address: Address): Promise<Checked> {
  await assertNotMigrated(engine)
  const { config, resources } = await engine.declared.load()
  const resource = resources.get(address)
  if (!resource?.kind.diagnose) {
    const known = [...resources.values()].flatMap((one) => (one.kind.diagnose ? one.address : []))
    throw new UserError(
      `${address} is not a declared credential${known.length > 0 ? `: ${suggest(address, known)}` : ''}`,
    )
  }
  const target = targetNamed(config, resource.target)
  const binding = (await engine.ledger.read(targetPage(target.name))).bindings.get(address)
  if (!binding || binding.gone) throw new UserError(`${address} is not known to be live: run \`driftwarden scan\``)

  const diagnosis = await resource.kind.diagnose(await connect(engine, target), binding.id)
  const trouble = diagnosis.works ? undefined : diagnosis.trouble
  await audit(engine, 'check', address, trouble ?? 'It works.')
  await scanTarget(engine, target, { only: { kind: resource.kind.name, id: binding.id, trouble: trouble ?? '' } })
  return { address, works: diagnosis.works, trouble }
}
