import type { Address } from '../core/address.ts'
import { groupBy } from '../core/data.ts'
import type { DesiredState } from '../core/desired-state.ts'
import { once } from '../core/once.ts'
import { isOwnLocation } from '../core/secret-location.ts'
import type { Binding, Sent } from '../ledger/binding.ts'
import { DamagedPage, onlyDamage } from '../ledger/damage.ts'
import { type Page, type PageName, targetPage } from '../ledger/page.ts'
import { type Subject, subjectOf } from '../ledger/page-keys.ts'
import type { Consumer, ConsumersOf } from '../ledger/secret-record.ts'
import { isAhead, recordOf, type SecretRecord, type SecretRecords, versionTag } from '../ledger/secret-record.ts'
import type { Engine } from './engine.ts'

/**
 * Finds every field that holds a secret, or that a write in flight may have given it to. A damaged page that could
 * list more counts as one that holds every value, so none is revoked.
 */
export async function readConsumers(
  engine: Engine,
  desired: DesiredState,
  records: SecretRecords,
): Promise<ConsumersOf> {
  const { ledger } = engine
  if (records.size === 0) return unknownConsumers(desired, ledger.knownDamaged())
  const pages = await soundTargetPages(engine, desired)
  const unknown = unknownConsumers(desired, ledger.knownDamaged())
  const byLineage = groupBy(
    pages.flatMap((page) => [...holdings(page, desired, records)]),
    ({ lineage }) => lineage,
  )
  const byLocation = groupBy(records.values(), ({ location }) => location)

  // Another bundle may read the same place in the store, under a name and with generations of its own.
  const known: ConsumersOf = (record) =>
    (byLocation.get(record?.location ?? '') ?? []).flatMap((reader) =>
      (byLineage.get(reader.lineage) ?? []).map(({ address, path, generation }) => {
        if (reader.lineage === record?.lineage) return { address, path, generation }
        const upToDate = generation >= reader.generation && reader.current === record?.current
        return { address, path, generation: upToDate ? (record?.generation ?? 0) : 0 }
      }),
    )
  return (record) => [...known(record), ...unknown(record)]
}

/** The `versionTag` of each value that a binding records. */
export async function readVersionsHeld(engine: Engine, desired: DesiredState): Promise<Set<string>> {
  const bindings = (await soundTargetPages(engine, desired)).flatMap((page) => [...page.bindings.values()])
  return new Set(
    bindings.flatMap(({ sent = {}, gone }) =>
      gone ? [] : Object.values(sent).flatMap(({ version }) => version ?? []),
    ),
  )
}

async function soundTargetPages({ ledger }: Engine, { config }: DesiredState): Promise<Page[]> {
  const pages = await Promise.all(
    [...config.targets.keys()].map((name) => ledger.read(targetPage(name)).catch(onlyDamage)),
  )
  return pages.flatMap((page) => (page instanceof DamagedPage ? [] : page))
}

/** Any target may hold any secret. Another bundle matters only where it may read the same place in the store. */
function unknownConsumers({ config, secrets }: DesiredState, damaged: readonly PageName[]): ConsumersOf {
  const mayList = ({ type, address }: Subject, location: string | undefined): boolean => {
    if (type !== 'bundle') return type === 'target' && config.targets.has(address)
    if (location === undefined || !isOwnLocation(location)) return true
    return [...secrets.values()].some((secret) => secret.bundle === address && secret.location === location)
  }
  return (record) =>
    damaged
      .map(subjectOf)
      .filter((subject) => mayList(subject, record?.location))
      .map(({ address }) => ({ address, path: 'what its damaged page lists', generation: 0 }))
}

function* holdings(
  { bindings, intents }: Page,
  desired: DesiredState,
  records: SecretRecords,
): Iterable<Consumer & { lineage: string }> {
  const recordWith = new Map([...records.values()].map((record) => [record.lineage, record]))
  const byVersion = once(
    () =>
      new Map(
        [...records.values()].flatMap((record) => record.values.map(({ id }) => [versionTag(id), record] as const)),
      ),
  )
  const declaredFields = function* (address: Address, sent: Binding['sent']): Iterable<Consumer & { lineage: string }> {
    const resource = desired.resources.get(address)
    for (const { path, key, address: secret } of resource?.policy.mode === 'observe' ? [] : (resource?.secrets ?? [])) {
      const record = recordOf(records, desired.secrets.get(secret))
      if (record && (sent?.[path]?.lineage !== record.lineage || sent[path].key !== key))
        yield { address, path, lineage: record.lineage, generation: 0 }
    }
  }
  const creates = [...intents].filter(([, { refused }]) => !refused)
  const holders: [Address, Pick<Binding, 'sent' | 'gone' | 'matched'>][] = [...bindings, ...creates]
  for (const [address, { sent, gone, matched }] of holders) {
    if (gone) continue
    for (const [path, held] of Object.entries(sent ?? {})) {
      const record = recordWith.get(held.lineage)
      // A record that was rebuilt from nothing has a new lineage, and its old values are known by their versions.
      const rebuilt = !record && held.version !== undefined && byVersion().get(held.version)
      if (rebuilt) yield { address, path, lineage: rebuilt.lineage, generation: 0 }
      yield { address, path, lineage: held.lineage, generation: record ? generationOf(held, record) : held.generation }
    }
    if (!matched) yield* declaredFields(address, sent)
  }
}

/**
 * The generation that a field holds. One that is ahead of the record could hold any value, and counts as 0. After a
 * restore, generations are numbered again, so the version that it was sent can show that it holds an older one.
 */
function generationOf(held: Sent, record: SecretRecord): number {
  if (isAhead(held, record)) return 0
  const older = record.values.find(
    ({ id, state, generation = Infinity }) =>
      state === 'active' && generation < held.generation && versionTag(id) === held.version,
  )
  return older?.generation ?? held.generation
}
