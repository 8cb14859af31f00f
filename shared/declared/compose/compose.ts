import type { Address } from '../../core/address.ts'
import { groupBy } from '../../core/data.ts'
import type { DeclaredSecret, DesiredState, Resource } from '../../core/desired-state.ts'
import type { Problem } from '../../core/errors.ts'
import type { CheckedBundle } from '../check/bundle.ts'
import type { Member } from '../check/member.ts'
import { implicitSecret } from '../check/secret.ts'
import { inOrder } from '../entry.ts'
import { blame, type History, indexOf } from './blame.ts'
import { type Links, link } from './link.ts'
import { warningsOf } from './warnings.ts'

export interface Candidate {
  newest: CheckedBundle
  /** Empty where there is none. */
  lastGood(): CheckedBundle
  changed: boolean
}

export type Composition = Pick<DesiredState, 'resources' | 'secrets' | 'broken' | 'external' | 'warnings'>

/**
 * Puts each bundle's newest revision in force, or else its last good one. Of that, only what the config
 * and the other bundles still allow is kept: a grant that was withdrawn does not live on in an old revision.
 */
export function compose(candidates: ReadonlyMap<string, Candidate>): Composition {
  const inForce = new Map<string, CheckedBundle>()
  const broken = new Map<string, readonly Problem[]>()
  const histories = new Map<string, History>()
  for (const [name, { newest, lastGood, changed }] of candidates) {
    const sound = newest.problems.length === 0
    if (!sound) broken.set(name, inOrder(newest.problems))
    inForce.set(name, sound ? newest : lastGood())
    const change = sound && changed ? indexOf(() => newest) : undefined
    histories.set(name, { uses: newest.scope.grant.uses, before: indexOf(lastGood), change })
  }

  for (;;) {
    const links = link(inForce)
    if (links.conflicts.length === 0) {
      const external = externalOf(candidates, inForce)
      return { ...gather(inForce, links), broken, external, warnings: warningsOf(inForce) }
    }
    const charges = links.conflicts.flatMap((conflict) => blame(conflict, (name) => histories.get(name)))
    const clear = charges.filter(({ tied }) => !tied)
    for (const [name, against] of groupBy(clear.length ? clear : charges, ({ member }) => member.bundle)) {
      const [candidate, bundle, history] = [candidates.get(name), inForce.get(name), histories.get(name)]
      if (!candidate || !bundle || !history) continue
      if (broken.has(name)) inForce.set(name, lacking(bundle, new Set(against.map(({ member }) => member))))
      else {
        broken.set(name, inOrder(against.map(({ problem }) => problem)))
        inForce.set(name, candidate.lastGood())
        history.change = undefined
      }
    }
  }
}

/** A lock counts only while the newest revision has it. The workspace is that of what is in force. */
function externalOf(
  candidates: ReadonlyMap<string, Candidate>,
  inForce: ReadonlyMap<string, CheckedBundle>,
): Composition['external'] {
  const external = [...candidates].filter(([, { newest }]) => newest.scope.grant.format)
  return new Map(
    external.map(([name, { newest }]) => [
      name,
      { lockedSince: newest.external?.lockedSince, workspace: inForce.get(name)?.external?.workspace },
    ]),
  )
}

function lacking(bundle: CheckedBundle, dropped: ReadonlySet<Member>): CheckedBundle {
  const names = [...dropped].map(({ resource, secret }) => (resource ?? secret)?.name)
  const members = bundle.members.filter((member) => !dropped.has(member))
  return { ...bundle, members, refused: new Set([...bundle.refused, ...names]) }
}

function gather(
  bundles: ReadonlyMap<string, CheckedBundle>,
  { mentioned }: Links,
): Pick<Composition, 'resources' | 'secrets'> {
  const resources = new Map<Address, Resource>()
  const secrets = new Map<Address, DeclaredSecret>()
  for (const { members, scope } of bundles.values()) {
    for (const member of members) {
      const { resource, secret } = member
      const claimants = mentioned.get(member)
      if (secret) secrets.set(secret.address, secret)
      if (!resource) continue
      const dependsOn = claimants?.length ? [...new Set([...resource.dependsOn, ...claimants])] : undefined
      resources.set(resource.address, dependsOn ? { ...resource, dependsOn } : resource)
    }
    for (const member of members) {
      for (const { by, key } of member.wants) {
        if (by === 'secret' && !secrets.has(key)) secrets.set(key, implicitSecret(key, member, scope.policyOn()))
      }
    }
  }
  return { resources, secrets }
}
