import { type Address, addressOf } from '../../core/address.ts'
import type { Clock } from '../../core/clock.ts'
import type { Estate, Resource, Target } from '../../core/estate.ts'
import { all } from '../../core/parallel.ts'
import { openFindings } from '../../ledger/journal.ts'
import type { Page } from '../../ledger/page.ts'
import type { SecretRecords } from '../../ledger/secret-record.ts'
import { confirmAbsences, type Tie, tiesOf } from './absences.ts'
import { tieOf } from './bind.ts'
import { desiredSpec } from './desired.ts'
import { recoverIntents } from './intents.ts'
import { Inventory } from './inventory.ts'
import { findOrphans, findUnmanaged, kindAt } from './leftovers.ts'
import { Matcher } from './match.ts'
import { emptySurvey } from './outset.ts'
import { wouldBeListed } from './reader.ts'
import type { Focus, Survey } from './survey.ts'
import { suspendBundles, suspendStrangers } from './suspension.ts'

export interface SurveyRequest {
  target: Target
  client: unknown
  page: Page
  clock: Clock
  estate: Estate
  readSecrets(): Promise<SecretRecords>
  /** Also list what the target's policy has no interest in. */
  everything?: boolean
  /** A person has said that it is right for everything to be gone. */
  expectEmpty?: boolean
}

/** Reads a target, in full unless a focus will do. It either reads all that it needs or throws. */
export async function takeSurvey(request: SurveyRequest, focus?: Focus): Promise<Survey> {
  const survey = (focus && (await lookAt(request, focus))) ?? (await lookAtAll(request))
  // An open finding that was not checked for again would seem to have resolved.
  const unchecked = new Set(survey.reader.full ? [] : focus?.followers)
  for (const { address } of openFindings(request.page)) unchecked.delete(address)
  await runChecks(survey, unchecked)
  return survey
}

async function lookAtAll(request: SurveyRequest): Promise<Survey> {
  const { clock, target } = request
  const { survey, declared } = emptySurvey(request, { full: true, now: clock.now() })
  const inventory = new Inventory(survey.reader, clock)
  await inventory.list(target.kinds)
  // Read after the lists, so that any token in them that a rotation minted is already on record.
  survey.secrets = await request.readSecrets()
  recoverIntents(survey, inventory, clock.now())
  suspendBundles(survey)
  const active = declared.filter(({ bundle }) => !survey.suspended.has(bundle))
  await confirmAbsences(survey, inventory, active, request.expectEmpty === true)
  suspendStrangers(survey, inventory, active)

  const matcher = new Matcher(survey, inventory, declared)
  for (const resource of declared) survey.subjects.set(resource.address, matcher.match(resource))
  findOrphans(survey, inventory, clock.now())
  survey.unmanaged = findUnmanaged(survey, inventory, declared)
  return survey
}

/** Gives up, in favour of a full look, wherever direct reads alone could mislead. */
async function lookAt(request: SurveyRequest, focus: Focus): Promise<Survey | undefined> {
  const { clock } = request
  const { survey, declared } = emptySurvey(request, { full: false, now: clock.now() })
  const inventory = new Inventory(survey.reader, clock)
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
  suspendBundles(survey)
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
  if (!kind) return survey
  if (!kind.get || couldMatchByName) return undefined
  await inventory.fetch(kind, id)
  suspendBundles(survey)
  survey.unmanaged = findUnmanaged(survey, inventory, declared).filter((found) => wouldBeListed(survey, found))
  survey.cleared.add(address)
  return survey
}

async function runChecks({ subjects, bindings, reader }: Survey, unchecked: ReadonlySet<Address>): Promise<void> {
  const checks = [...subjects.values()]
    .filter(({ resource, lagging }) => resource.kind.check && !lagging && !unchecked.has(resource.address))
    .map(async ({ resource, live, notes }) => {
      const match = live && { live, bound: !bindings.get(resource.address)?.matched }
      // What another tool applied may not be known in full, so it is the live side that is checked.
      const spec = resource.external ? live?.spec : desiredSpec(resource, bindings)
      if (spec) notes.push(...((await resource.kind.check?.(reader, spec, match)) ?? []))
    })
  await all(checks)
}
