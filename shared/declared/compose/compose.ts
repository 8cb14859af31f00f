import type { Address } from '../../core/address.ts'
import { groupBy } from '../../core/data.ts'
import type { DeclaredSecret, DesiredState, Resource } from '../../core/desired-state.ts'
import type { Problem } from '../../core/errors.ts'
import type { CheckedBundle } from '../check/bundle.ts'
import type { Declaration } from '../check/declaration.ts'
import { implicitSecret } from '../check/secret.ts'
import { inOrder } from '../entry.ts'
import { blame, type History, indexRevision } from './blame.ts'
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
    const change = sound && changed ? indexRevision(() => newest) : undefined
    histories.set(name, { uses: newest.scope.grant.uses, before: indexRevision(lastGood), change })
  }

  for (;;) {
    const links = link(inForce)
    if (links.conflicts.length === 0) {
      const external = externalOf(candidates, inForce)
      return { ...gather(inForce, links), broken, external, warnings: warningsOf(inForce) }
    }
    const blames = links.conflicts.flatMap((conflict) => blame(conflict, (name) => histories.get(name)))
    const clear = blames.filter(({ tied }) => !tied)
    for (const [name, against] of groupBy(clear.length ? clear : blames, ({ declaration }) => declaration.bundle)) {
      const [candidate, bundle, history] = [candidates.get(name), inForce.get(name), histories.get(name)]
      if (!candidate || !bundle || !history) continue
      if (broken.has(name)) inForce.set(name, lacking(bundle, new Set(against.map(({ declaration }) => declaration))))
      else {
        broken.set(name, inOrder(against.map(({ problem }) => problem)))
        inForce.set(name, candidate.lastGood())
        history.change = undefined
      }
    }
  }
}

/** Whether a state is locked comes from its newest revision, and its workspace from the revision in force. */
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

function lacking(bundle: CheckedBundle, dropped: ReadonlySet<Declaration>): CheckedBundle {
  const names = [...dropped].map(({ resource, secret }) => (resource ?? secret)?.name)
  const declarations = bundle.declarations.filter((declaration) => !dropped.has(declaration))
  return { ...bundle, declarations, refused: new Set([...bundle.refused, ...names]) }
}

function gather(
  bundles: ReadonlyMap<string, CheckedBundle>,
  { mentioned }: Links,
): Pick<Composition, 'resources' | 'secrets'> {
  const resources = new Map<Address, Resource>()
  const secrets = new Map<Address, DeclaredSecret>()
  for (const { declarations, scope } of bundles.values()) {
    for (const declaration of declarations) {
      const { resource, secret } = declaration
      const claimants = mentioned.get(declaration)
      if (secret) secrets.set(secret.address, secret)
      if (!resource) continue
      const dependsOn = claimants?.length ? [...new Set([...resource.dependsOn, ...claimants])] : undefined
      resources.set(resource.address, dependsOn ? { ...resource, dependsOn } : resource)
    }
    for (const declaration of declarations) {
      for (const { by, key } of declaration.references) {
        if (by === 'secret' && !secrets.has(key)) secrets.set(key, implicitSecret(key, declaration, scope.policyOn()))
      }
    }
  }
  return { resources, secrets }
}
