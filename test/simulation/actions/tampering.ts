import { RESOURCES } from '../resources.ts'
import { APPLIES_TO } from '../scenario.ts'
import { type Action, nth } from './action.ts'

const byHand =
  (verb: string): Action =>
  async ({ platforms, oracle }, choice) => {
    const before = platforms.rows
    const isEditable = (name: string) => RESOURCES[name] && name !== 'sealed' && name !== 'guide'
    const row = nth(
      before.filter(({ name }) => APPLIES_TO[verb]?.includes(name) ?? isEditable(name)),
      choice,
    )
    if (!row) return false
    await platforms[verb](row)
    for (const { id, name } of before) if (!platforms.rows.some((left) => left.id === id)) oracle.ended.add(name)
    return true
  }

/** What people do on the platforms. */
export const TAMPERING = {
  tamper: byHand('tamper'),
  archive: byHand('archive'),
  delete: byHand('delete'),
  overwrite: byHand('overwrite'),
  redirect: byHand('redirect'),
  stop: byHand('stop'),
  /** The version that is first seen is taken as it is, so this waits for an agent that has one. */
  upload: (simulation, choice) =>
    simulation.platforms.named('reader').length > 0 && byHand('upload')(simulation, choice),
  /** Someone pastes the secret into a resource's text. It is looked for only once the ledger has its digest. */
  async paste(simulation, choice) {
    const { platforms, project, state } = simulation
    await simulation.drain()
    const record = state.page(`ledger/bundles/${project.bundle}.json`)?.secrets[project.secretAddress]
    const known = record?.values.find(({ id, digests }) => id === record.current && digests)
    const row = nth(
      platforms.rows.filter(({ name }) => RESOURCES[name]?.collection),
      choice,
    )
    if (!known || !row || project.isOAuth) return false
    await platforms.tamper(row, `use ${(await state.store.read(record.location, known.id)).reveal()}`)
  },
} satisfies Record<string, Action>
