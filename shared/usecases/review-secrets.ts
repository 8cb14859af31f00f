import { parseAddress } from '../core/address.ts'
import { groupBy } from '../core/data.ts'
import type { Estate } from '../core/estate.ts'
import { Journal } from '../ledger/journal.ts'
import { bundlePage } from '../ledger/page.ts'
import { type Standing, secretFindings } from '../rotation/findings.ts'
import { whyOnlyAPerson } from './connect.ts'
import { readConsumers } from './consumers.ts'
import { type Engine, readSecretRecords } from './engine.ts'
import type { SecretScope } from './secret-scope.ts'
import { secretUsers } from './secret-users.ts'
import { alertAbout } from './visit.ts'

/** Records the findings about secrets, and gives the targets that have a consumer behind. */
export async function reviewSecrets(engine: Engine, estate: Estate, scope: SecretScope): Promise<Set<string>> {
  const records = await readSecretRecords(engine, estate)
  const consumersOf = await readConsumers(engine, estate, records)
  const addresses = new Set([...estate.secrets.keys(), ...records.keys()])
  const byBundle = groupBy(addresses, (address) => parseAddress(address).scope)
  const users = secretUsers(estate, engine.catalog)
  const behind = new Set<string>()

  for (const bundle of scope.bundles) {
    const standings = await Promise.all(
      (byBundle.get(bundle) ?? []).map(async (address): Promise<Standing> => {
        const [secret, record] = [estate.secrets.get(address), records.get(address)]
        const needsPerson = await whyOnlyAPerson({ ...engine, signedIn: false }, estate, address)
        return {
          address,
          bundle,
          secret,
          record,
          consumers: consumersOf(record),
          users: users.get(address) ?? [],
          needsPerson,
        }
      }),
    )
    const observations = standings.flatMap((standing) => secretFindings(standing, engine.clock.now()))
    const name = bundlePage(bundle)
    const page = await engine.ledger.update(name, (draft) => {
      // Whoever changed a record since it was read will review it too, and knows better.
      const changed = Object.entries(draft.secrets).some(
        ([address, { generation }]) => generation !== records.get(address)?.generation,
      )
      if (!changed) new Journal(engine, name, draft).observe(observations, () => true)
    })
    await alertAbout(engine, page)
    for (const { consumers, record } of standings) {
      for (const { address, generation } of consumers)
        if (generation < (record?.generation ?? 0)) behind.add(parseAddress(address).scope)
    }
  }
  return behind
}
