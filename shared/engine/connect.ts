import type { Address } from '../core/address.ts'
import type { DesiredState, Target } from '../core/desired-state.ts'
import { UserError } from '../core/errors.ts'
import { DEFAULT_TIMEOUT_MS } from '../core/http.ts'
import type { LeaseHooks } from '../core/platform.ts'
import { Secret } from '../core/secret.ts'
import type { Lease } from '../ledger/lease.ts'
import { targetPage } from '../ledger/page.ts'
import { mintsSomething } from '../reconcile/minting.ts'
import { refusalOf, wasApplied } from '../reconcile/plan/rules.ts'
import type { RotationRun } from '../rotation/locked-secret.ts'
import { declaredBreaches } from '../rules/declarations.ts'
import { credential, fromEnvironment } from './credentials.ts'
import { type Engine, targetNamed } from './engine.ts'
import { issuerContext, secretBeside } from './issuer-context.ts'

/** A client for a target's platform. Given a lease, it sends no write that could outlast it. */
export function connect(engine: Engine, target: Target, lease?: Lease): Promise<unknown> {
  return connectWith(engine, target, lease && hooksOf(lease))
}

/** A client for a scan, which only reads. It gives way to others until `held` has a lease, and then keeps that alive. */
export function connectAhead(engine: Engine, target: Target, held: () => Lease | undefined): Promise<unknown> {
  const keepAlive = async (): Promise<void> => {
    const lease = held()
    if (lease) await hooksOf(lease).keepAlive?.()
  }
  return connectWith(engine, target, { keepAlive, givesWay: () => !held() })
}

function connectWith(engine: Engine, target: Target, hooks: LeaseHooks | undefined): Promise<unknown> {
  const { platform, settings } = target
  const { sessionVariable } = platform
  return platform.connect(settings, {
    fetch: engine.transport(target, hooks),
    clock: engine.clock,
    credential: (reference) => credential(engine, 'targets', reference),
    protect: (value) => engine.redactor.remember(new Secret(value)),
    variable: (name) => fromEnvironment(engine, name),
    accessTokens: engine.accessTokens,
    session: engine.signedIn && sessionVariable ? fromEnvironment(engine, sessionVariable) : undefined,
  })
}

function hooksOf(lease: Lease): LeaseHooks {
  return {
    beforeWrite: () => lease.keep(),
    async keepAlive() {
      try {
        // A read can outlive a read that has failed, and must not take up the lease again after its release.
        lease.assertHeld()
        await lease.keep()
      } catch {
        // A read does no harm without the lease. Whatever acts on it checks the lease first.
      }
    },
  }
}

/** The engine, able to reach the issuers of a desired state's secrets. */
export function withIssuers(engine: Engine, desired: DesiredState): RotationRun {
  const { catalog } = engine
  const minting = [...desired.config.targets.values()].filter(({ platform }) => mintsSomething(platform))
  return {
    ...engine,
    requestMs: Math.max(DEFAULT_TIMEOUT_MS, ...minting.map(({ timeoutMs }) => timeoutMs)),
    secretBeside: (address, reference) => secretBeside(engine, desired, address, reference),
    async issuerFor(origin, address, lease) {
      const issuer =
        'kind' in origin
          ? catalog.kinds
              .get(origin.kind)
              ?.issuer?.(await connect(engine, targetNamed(desired.config, origin.target), lease), origin.settings)
          : catalog.issuers.get(origin.issuer)?.open(origin.settings, issuerContext(engine, desired, address, lease))
      if (!issuer)
        throw new UserError(`a value of ${address} came from an issuer that this Driftwarden lacks: upgrade it`)
      const needsPerson = await whyRulesForbidMinting(engine, desired, address)
      return needsPerson ? { ...issuer, needsPerson } : issuer
    },
  }
}

/** A token that was minted before its rule still rotates. */
async function whyRulesForbidMinting(
  { ledger }: Engine,
  desired: DesiredState,
  secret: Address,
): Promise<string | undefined> {
  const owner = desired.resources.get(desired.secrets.get(secret)?.owner ?? '')
  const breaches = owner && declaredBreaches(desired).get(owner.address)
  if (!owner || !breaches) return undefined
  const { bindings } = await ledger.read(targetPage(owner.target))
  return wasApplied(owner, bindings.get(owner.address)) ? undefined : refusalOf(breaches)
}

export async function whyOnlyAPerson(
  engine: Engine,
  desired: DesiredState,
  address: Address,
): Promise<string | undefined> {
  const { origin, owner } = desired.secrets.get(address) ?? {}
  return origin && owner ? (await withIssuers(engine, desired).issuerFor(origin, address)).needsPerson : undefined
}
