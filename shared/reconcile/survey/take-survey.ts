import { type Address, addressOf } from '../../core/address.ts'
import type { Clock } from '../../core/clock.ts'
import { UserError } from '../../core/errors.ts'
import type { Estate, Resource, Target } from '../../core/estate.ts'
import type { Kind } from '../../core/kind.ts'
import { inDependencyOrder } from '../../core/order.ts'
import { all, inSpareTime } from '../../core/parallel.ts'
import { openFindings } from '../../ledger/journal.ts'
import type { Page } from '../../ledger/page.ts'
import type { SecretRecords } from '../../ledger/secret-record.ts'
import { tieOf } from './bind.ts'
import { desiredSpec } from './desired.ts'
import { recoverIntents } from './intents.ts'
import { Inventory } from './inventory.ts'
import { findOrphans, findUnmanaged, kindAt } from './leftovers.ts'
import { Matcher } from './match.ts'
import { createReader } from './reader.ts'
import type { Books, Focus, Survey } from './survey.ts'
import { isFreshlyWritten } from './timing.ts'

/** Direct reads that are tried before a target in which nothing of ours is listed is taken for the wrong one. */
const PROBES = 10

export interface SurveyRequest {
  estate: Estate
  target: Target
  client: unknown
  page: Page
  clock: Clock
  readSecrets(): Promise<SecretRecords>
  /** A person has said that it is right for everything to be gone. */
  expectEmpty?: boolean
}

export class WrongAccount extends UserError {
  override readonly name = 'WrongAccount'
}

interface Tie {
  kind: Kind
  id: string
  address: Address
}

/** Reads a target, in full unless a focus will do. It either reads all that it needs or throws. */
export async function takeSurvey(request: SurveyRequest, focus?: Focus): Promise<Survey> {
  const { estate, target } = request
  const declared = inDependencyOrder(
    [...estate.resources.values()].filter((resource) => resource.target === target.name),
    (resource) => resource.dependsOn.map((address) => estate.resources.get(address)),
  )
  const survey = (focus && (await lookAt(request, declared, focus))) ?? (await lookAtAll(request, declared))
  // An open finding that was not checked for again would seem to have resolved.
  const unchecked = new Set(survey.reader.full ? [] : focus?.followers)
  for (const { address } of openFindings(request.page)) unchecked.delete(address)
  await runChecks(survey, unchecked)
  return survey
}

async function lookAtAll(request: SurveyRequest, declared: Resource[]): Promise<Survey> {
  const { clock, target } = request
  const { survey, inventory } = begin(request, declared, true)
  // Desired specs are remembered, so they can be worked out while the lists are on their way.
  await all([
    inventory.list(target.platform.kinds),
    inSpareTime(declared, (resource) => desiredSpec(resource, survey.bindings)),
  ])
  // Read after the lists, so that any token in them that a rotation minted is already on record.
  survey.secrets = await request.readSecrets()
  recoverIntents(survey, inventory, clock.now())
  await confirmAbsences(survey, inventory, declared, request.expectEmpty === true)

  const matcher = new Matcher(survey, inventory, declared)
  for (const resource of declared) survey.subjects.set(resource.address, matcher.match(resource))
  findOrphans(survey, inventory, clock.now())
  survey.unmanaged = findUnmanaged(survey, inventory, declared)
  return survey
}

/** Gives up, in favour of a full look, wherever direct reads alone could mislead. */
async function lookAt(request: SurveyRequest, declared: Resource[], focus: Focus): Promise<Survey | undefined> {
  const { survey, inventory } = begin(request, declared, false)
  survey.secrets = await request.readSecrets()
  const addresses = new Set(focus.addresses)
  const ties = tiesOf(survey, declared).filter(
    ({ address, kind, id }) => addresses.has(address) || (kind.name === focus.live?.kind && id === focus.live.id),
  )
  const wanted = new Set(ties.map(({ address }) => address))
  const resources = declared.filter(({ address }) => wanted.has(address))
  if (survey.intents.size > 0 || resources.length < Math.max(wanted.size, addresses.size)) return undefined
  if (ties.some(({ kind }) => !kind.get)) return undefined
  if (focus.live && ties.length === 0) return lookAtStranger(survey, inventory, declared, focus.live)

  await all(ties.map(({ kind, id }) => inventory.fetch(kind, id)))
  const isSettled = ({ kind, id, address }: Tie): boolean => {
    const live = inventory.get(kind, id)
    return live !== undefined && !(live.ended && survey.bindings.get(address)?.matched)
  }
  if (!ties.every(isSettled)) return undefined
  const matcher = new Matcher(survey, inventory, declared)
  for (const resource of resources) survey.subjects.set(resource.address, matcher.match(resource))
  return survey
}

async function lookAtStranger(
  survey: Survey,
  inventory: Inventory,
  declared: Resource[],
  { kind: name, id }: NonNullable<Focus['live']>,
): Promise<Survey | undefined> {
  const address = addressOf(survey.target.name, name, id)
  const kind = kindAt(survey, address)
  const couldMatchByName = declared.some((resource) => resource.kind === kind && !tieOf(survey, resource)?.ours)
  if (!kind?.get || couldMatchByName) return undefined
  await inventory.fetch(kind, id)
  survey.unmanaged = findUnmanaged(survey, inventory, declared)
  survey.cleared.add(address)
  return survey
}

function begin(request: SurveyRequest, declared: Resource[], full: boolean): { survey: Survey; inventory: Inventory } {
  const { estate, target, client, page, clock } = request
  const startedAt = clock.now()
  const books: Books = {
    bindings: new Map(Object.entries(page.bindings)),
    intents: new Map(Object.entries(page.intents)),
    attempts: new Map(Object.entries(page.attempts)),
    spent: new Set(page.spent),
  }
  for (const { address, movedFrom, bundle } of declared) {
    if (!movedFrom || estate.resources.has(movedFrom)) continue
    rename(books.bindings, movedFrom, address, bundle)
    rename(books.intents, movedFrom, address, bundle)
  }
  for (const [address, { spent = [] }] of books.bindings) {
    if (!estate.resources.has(address)) for (const fingerprint of spent) books.spent.add(fingerprint)
  }
  const reader = createReader(client, books.bindings, { full, now: startedAt })
  const blocked = openFindings(page).filter(({ type }) => type === 'blocked')
  const blockedSince = new Map(blocked.map(({ address, first_seen }) => [address, first_seen]))
  const found = {
    subjects: new Map(),
    orphans: new Map(),
    unmanaged: [],
    blockedSince,
    cleared: new Set<Address>(),
    recovered: new Set<Address>(),
    secrets: new Map(),
  }
  return { survey: { ...books, ...found, estate, target, reader, startedAt }, inventory: new Inventory(reader, clock) }
}

function rename<T extends { bundle: string }>(
  entries: Map<Address, T>,
  from: Address,
  to: Address,
  bundle: string,
): void {
  const entry = entries.get(from)
  if (entry?.bundle !== bundle || entries.has(to)) return
  entries.set(to, entry)
  entries.delete(from)
}

function tiesOf(survey: Survey, declared: Resource[]): Tie[] {
  const ofDeclarations = declared.map((resource) => ({
    address: resource.address,
    id: tieOf(survey, resource)?.id,
    kind: resource.kind,
  }))
  const ofOrphans = [...survey.bindings]
    .filter(([address]) => !survey.estate.resources.has(address))
    .map(([address, { id }]) => ({ address, id, kind: kindAt(survey, address) }))
  return [...ofDeclarations, ...ofOrphans].flatMap(({ address, kind, id }) =>
    kind && id ? [{ address, kind, id }] : [],
  )
}

/** A list may skip a resource, so one that is bound is missing only if a direct read agrees. */
async function confirmAbsences(
  survey: Survey,
  inventory: Inventory,
  declared: Resource[],
  expectEmpty: boolean,
): Promise<void> {
  const ties = tiesOf(survey, declared)
  const isFound = ({ kind, id }: Tie): boolean => inventory.get(kind, id) !== undefined
  const fetch = ({ kind, id, address }: Tie): Promise<void> =>
    inventory.fetch(kind, id, isFreshlyWritten(survey.bindings.get(address), survey.startedAt))

  const witnesses = ties.filter(({ kind, id, address }) => {
    const binding = survey.bindings.get(address)
    return kind.recognisedBy !== 'identity' && binding?.id === id && !binding.gone
  })
  // What cannot be deleted leaves a trace in the right account, so it is asked for first.
  const isIndelible = ({ kind }: Tie): boolean => !kind.removals.includes('delete')
  const probes = witnesses.some(isFound)
    ? []
    : witnesses.toSorted((a, b) => Number(isIndelible(b)) - Number(isIndelible(a))).slice(0, PROBES)
  await all(probes.map(fetch))
  if (!expectEmpty && !probes.some(isFound) && (probes.length > 1 || probes.some(isIndelible))) {
    throw new WrongAccount(
      `Nothing that was bound on ${survey.target.name} is there, not even archived, so its credential or endpoint is ` +
        'probably that of another account. Nothing is concluded or written. Correct it or, if they really are gone, ' +
        `run \`driftwarden apply ${survey.target.name} --recreate\`.`,
    )
  }
  await all(ties.filter((tie) => !isFound(tie) && !probes.includes(tie)).map(fetch))
}

async function runChecks({ subjects, bindings, reader }: Survey, unchecked: ReadonlySet<Address>): Promise<void> {
  const checks = [...subjects.values()]
    .filter(({ resource, lagging }) => resource.kind.check && !lagging && !unchecked.has(resource.address))
    .map(async ({ resource, live, notes }) => {
      const match = live && { live, bound: !bindings.get(resource.address)?.matched }
      notes.push(...((await resource.kind.check?.(reader, desiredSpec(resource, bindings), match)) ?? []))
    })
  await all(checks)
}
