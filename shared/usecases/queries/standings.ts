import type { Address } from '../../core/address.ts'
import { groupBy } from '../../core/data.ts'
import type { Engine } from '../../engine/engine.ts'
import { recordOf } from '../../ledger/secret-record.ts'
import { listSecrets, type SecretSummary } from './list-secrets.ts'
import { outputOf, type ResourceOutput } from './outputs.ts'
import { type ServiceStatus, serviceStatus } from './service-status.ts'
import { fileTrouble } from './standing/doubts.ts'
import { type Facts, readFacts } from './standing/facts.ts'
import { faultsOfConsumer, faultsOfMatched } from './standing/of-consumer.ts'
import { resourceStanding, undeclaredStanding } from './standing/of-resource.ts'
import { secretStanding } from './standing/of-secret.ts'
import { targetStanding } from './standing/of-target.ts'
import {
  distinct,
  isDoubt,
  isOutage,
  oldest,
  type Reason,
  reasonFor,
  type Standing,
  standingOf,
} from './standing/standing.ts'
import { countsAsDrift, type TargetStatus } from './status.ts'

type WithStanding<T> = T & { standing: Standing }
export type StandingTarget = WithStanding<TargetStatus>
export type StandingResource = WithStanding<ResourceOutput>
export type StandingConsumer = WithStanding<SecretSummary['consumers'][number]>
export type StandingSecret = WithStanding<Omit<SecretSummary, 'consumers'>> & { consumers: StandingConsumer[] }

export interface Standings extends ServiceStatus {
  /** Of everything together. Its reasons leave out what is silenced, and the findings themselves. */
  standing: Standing
  targets: StandingTarget[]
  resources: StandingResource[]
  secrets: StandingSecret[]
}

/** The status, with the standing of each target, resource and secret. It reads no platform, and no secret store. */
export async function standings(engine: Engine, { bundle }: { bundle?: string } = {}): Promise<Standings> {
  const status = await serviceStatus(engine, { bundle })
  const facts = await readFacts(engine, bundle === undefined ? status : await serviceStatus(engine))
  const isShown = (thing: { bundle: string }): boolean => thing.bundle === (bundle ?? thing.bundle)

  const summaries = (await listSecrets(engine)).map((summary) => withFaults(facts, summary))
  const faults = groupBy(
    summaries.flatMap(({ consumers }) => consumers),
    ({ address }) => address,
  )
  const resources = [...facts.desired.resources.values()].map((resource): StandingResource => {
    const binding = facts.targets.get(resource.target)?.page.bindings.get(resource.address)
    const listed = faults.get(resource.address)?.flatMap((consumer) => consumer.faults) ?? []
    const held = distinct([...listed, ...faultsOfMatched(facts, resource, binding)])
    return { ...outputOf(resource, binding), standing: resourceStanding(facts, resource, held) }
  })
  const standingAt = new Map(resources.map(({ address, standing }) => [address, standing]))
  const shown = resources.filter(isShown)
  const onTarget = groupBy(shown, ({ address }) => facts.desired.resources.get(address)?.target)
  const targets = status.targets.map((target): StandingTarget => {
    const parts = (onTarget.get(target.name) ?? []).map(({ standing }) => standing)
    const given = { findings: status.findings, resources: parts, isPartial: bundle !== undefined }
    return { ...target, standing: targetStanding(facts, target.name, given) }
  })
  const secrets = summaries.filter(isShown).flatMap((summary) => withStandings(facts, summary, standingAt))
  const bundles = bundle === undefined ? [...facts.desired.config.bundles.keys()] : [bundle]
  return {
    ...status,
    standing: overall(status, targets, fileTrouble(facts, bundles)),
    targets,
    resources: shown,
    secrets,
  }
}

type Faulted = Omit<SecretSummary, 'consumers'> & {
  consumers: (SecretSummary['consumers'][number] & { faults: Reason[] })[]
}

function withFaults(facts: Facts, summary: SecretSummary): Faulted {
  const record = recordOf(facts.records, facts.desired.secrets.get(summary.address))
  const consumers = summary.consumers.map((consumer) => ({
    ...consumer,
    faults: record ? faultsOfConsumer(facts, summary.address, record, consumer) : [],
  }))
  return { ...summary, consumers }
}

/** A consumer shares its resource's doubts, but not its drift: an edited name says nothing against the value. */
function withStandings(facts: Facts, summary: Faulted, standingAt: ReadonlyMap<Address, Standing>): StandingSecret[] {
  const secret = facts.desired.secrets.get(summary.address)
  if (!secret) return []
  const consumers = summary.consumers.map(({ faults, ...consumer }): StandingConsumer => {
    const { reasons, checked_at } = standingAt.get(consumer.address) ?? undeclaredStanding(facts, consumer.address)
    return { ...consumer, standing: standingOf([...faults, ...reasons.filter(isDoubt)], checked_at) }
  })
  const owner = secret.owner ? standingAt.get(secret.owner) : undefined
  return [{ ...summary, consumers, standing: secretStanding(facts, secret, { consumers, owner }) }]
}

function overall({ findings }: ServiceStatus, targets: readonly StandingTarget[], ofFiles: Reason[]): Standing {
  const ofTargets = targets.flatMap(({ standing }) => standing.reasons)
  const unrecorded = distinct([...ofTargets, ...ofFiles].filter(({ finding, cause }) => !finding && cause !== 'paused'))
  const all = [...unrecorded, ...findings.filter(({ severity }) => severity !== 'info').map(reasonFor)]
  const outages = findings.filter(isOutage).map(({ first_seen }) => first_seen)
  const isTold = ({ cause, since = '' }: Reason): boolean => cause === 'unreadable' && outages.includes(since)
  const checkedAt = oldest(targets.map(({ standing }) => standing.checked_at))
  const { state, reasons } = standingOf(all.filter(countsAsDrift), checkedAt)
  return {
    state: state === 'in_sync' && all.length > 0 ? 'noted' : state,
    checked_at: checkedAt,
    reasons: reasons.filter((reason) => !reason.finding && !isTold(reason)),
  }
}
