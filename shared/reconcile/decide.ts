import { type Address, parseAddress } from '../core/address.ts'
import type { SecretField } from '../core/estate.ts'
import { isOpen } from '../core/policy.ts'
import { someOf } from '../core/text.ts'
import type { Difference } from '../core/trait.ts'
import { concerns } from '../drift/significance.ts'
import { isBackingOff } from '../ledger/retry.ts'
import { type Assessment, assess, recordFor } from './assess.ts'
import { MAX_HEALS, Tries } from './attempts.ts'
import { decideMint } from './decide-mint.ts'
import { type Action, isApproved, type Mandate, type Step, type Verdict } from './mandate.ts'
import type { Subject, Survey } from './survey.ts'
import { hasSettled, isFreshlyWritten } from './timing.ts'

export interface Situation {
  survey: Survey
  mandate: Mandate
  now: Date
  /** Whether a dependency is as it should be, or will be by the time that this is written. */
  isReady(address: Address): boolean
}

export interface Decision extends Verdict {
  assessment: Assessment
}

/** What to do about one declaration. It reads the survey and changes nothing. */
export function decide(situation: Situation, subject: Subject): Decision {
  const assessment = assess(situation.survey, subject)
  return { ...new Case(situation, subject, assessment).verdict(), assessment }
}

class Case {
  readonly #situation: Situation
  readonly #subject: Subject
  readonly #assessment: Assessment
  readonly #tries: Tries

  constructor(situation: Situation, subject: Subject, assessment: Assessment) {
    this.#situation = situation
    this.#subject = subject
    this.#assessment = assessment
    this.#tries = Tries.toMatch(situation.survey, subject.resource, assessment.desired)
  }

  verdict(): Verdict {
    const { mandate } = this.#situation
    const { resource, live, lagging, notes } = this.#subject
    const { kind, policy } = resource
    if (policy.mode === 'observe' || kind.onlyAsserts?.(resource.spec) || lagging || !mandate.covers(resource))
      return {}
    if ([...notes, ...(live?.notes ?? [])].some(({ type }) => type === 'blocked')) return {}
    if (kind.issuer) return decideMint(this.#situation, this.#subject, this.#assessment)

    const verdict = live ? this.#forExisting() : this.#forMissing()
    if (!verdict.step) return verdict
    if (!isApproved(mandate, verdict.step))
      return { waits: `It now takes a step that was not confirmed: ${verdict.step.action}.` }
    const failures = mandate.attended ? undefined : this.#tries.failures
    const blocked = verdict.blocked ?? (failures?.needsPerson ? failures.message : undefined)
    return isBackingOff(failures, this.#situation.now) ? { blocked } : { ...verdict, blocked }
  }

  #forMissing(): Verdict {
    const { survey, mandate, now } = this.#situation
    const { resource, ended } = this.#subject
    if (!this.#heals) return {}
    const anew = ended !== undefined && resource.kind.recognisedBy !== 'identity'
    const intent = survey.intents.get(resource.address)
    if (anew && !this.#mayRecreate) {
      return {
        blocked: `It was ${ended}, perhaps on purpose. To make it anew, with a new id, run ${this.#apply(' --recreate')}.`,
      }
    }
    const obstacle = this.#fight() ?? this.#withoutValue(resource.secrets) ?? this.#dependencies()
    if (obstacle) return obstacle
    if (intent && resource.kind.recognisedBy !== 'identity' && !hasSettled(intent, survey.startedAt)) {
      return { waits: 'An earlier create got no clear reply, and may yet appear.' }
    }
    // Just after our own write, even a direct read can wrongly deny that it exists.
    if (
      anew &&
      ended === 'deleted' &&
      !mandate.attended &&
      isFreshlyWritten(survey.bindings.get(resource.address), now)
    )
      return {}
    return this.#isTimeToHeal ? { step: this.#step(anew ? 'recreate' : 'create', [], resource.secrets) } : {}
  }

  #forExisting(): Verdict {
    const { survey, mandate } = this.#situation
    const { resource } = this.#subject
    const { differences, behind } = this.#assessment
    const matched = survey.bindings.get(resource.address)?.matched
    const drifted = this.#heals && differences.length > 0
    if (matched && !mandate.adopt) {
      return drifted || behind.length > 0
        ? { blocked: `It is only matched by name. To take it over, run ${this.#apply()}.` }
        : {}
    }

    const fixed = drifted
      ? differences.filter((difference) => concerns('immutable', resource.kind.traits, difference))
      : []
    if (fixed.length > 0 && this.#mayRecreate) {
      const obstacle = this.#fight() ?? this.#withoutValue(resource.secrets) ?? this.#dependencies()
      return obstacle ?? (this.#isTimeToHeal ? { step: this.#step('replace', differences, resource.secrets) } : {})
    }
    const obstacle =
      fixed.length > 0 ? this.#needsReplacing(fixed) : drifted ? (this.#fight() ?? this.#dependencies()) : undefined
    const verdict = { ...this.#write(drifted && !obstacle), ...obstacle }
    return matched && !verdict.step && !obstacle ? { ...verdict, step: this.#step('adopt', [], []) } : verdict
  }

  /** Mends what may be mended, and sends the secrets that can safely go with it. */
  #write(willHeal: boolean): Verdict {
    const { resource } = this.#subject
    const { differences, ignored, behind, overwritten } = this.#assessment
    const healing = willHeal && this.#isTimeToHeal
    const mends = healing ? differences : []
    const due = [...new Set([...behind.filter((field) => this.#isTimeToSend(field)), ...(healing ? overwritten : [])])]
    const carriers = new Set([...mends, ...due].map(({ steps }) => steps[0]))
    const carried = resource.secrets.filter(({ trait }) => trait.carriedBy && carriers.has(trait.carriedBy))
    const secrets = [...due, ...carried]

    // A destination inside the field that carries the secret is put right by the very same write.
    const isCarried = ({ steps }: Difference): boolean => carried.some(({ trait }) => trait.carriedBy === steps[0])
    const astray = [...differences, ...ignored].filter(
      (difference) =>
        concerns('destination', resource.kind.traits, difference) &&
        !(mends.includes(difference) && isCarried(difference)),
    )
    const stuck = astray.filter((difference) => !willHeal || ignored.includes(difference))
    const hold =
      (behind.length > 0 || secrets.length > 0 ? this.#misdirected(stuck) : undefined) ?? this.#withoutValue(carried)
    const sending = astray.length > 0 || hold ? [] : due
    const isSecret = ({ path }: Difference): boolean => resource.secrets.some((field) => field.path === path)
    const mending =
      astray.length > 0 || hold ? mends.filter((difference) => !isCarried(difference) && !isSecret(difference)) : mends
    if (mending.length + sending.length === 0) return { ...hold }
    const step = this.#step(mending.length > 0 ? 'update' : 'deliver', mending, sending)
    return { ...hold, step: { ...step, heldBack: !hold && astray.length > 0 && secrets.length > 0 } }
  }

  #step(action: Action, differences: readonly Difference[], secrets: readonly SecretField[]): Step {
    const { address, bundle } = this.#subject.resource
    const binding = this.#situation.survey.bindings.get(address)
    return {
      address,
      bundle,
      action,
      id: binding?.id,
      differences,
      secrets,
      adopts: this.#subject.live && binding?.matched,
    }
  }

  get #heals(): boolean {
    return this.#situation.mandate.attended || this.#subject.resource.policy.mode === 'auto'
  }

  get #mayRecreate(): boolean {
    const { survey, mandate } = this.#situation
    const { policy, bundle } = this.#subject.resource
    return (
      policy.recreate ||
      (mandate.recreate === true && survey.estate.config.bundles.get(bundle)?.limits.recreate !== false)
    )
  }

  get #isTimeToHeal(): boolean {
    const { mandate, now } = this.#situation
    return mandate.attended || (!mandate.pause && isOpen(this.#subject.resource.policy.window, now))
  }

  /** No window holds a delivery back, since the old value may already have stopped working. */
  #isTimeToSend(field: SecretField): boolean {
    const { survey, mandate } = this.#situation
    const { urgent, changedAt = '' } = recordFor(survey, field) ?? {}
    return mandate.attended || !mandate.pause || (urgent === true && changedAt >= mandate.pause.at)
  }

  #fight(): Verdict | undefined {
    const { survey, mandate, now } = this.#situation
    if (mandate.attended || !this.#tries.isFighting(now, survey.blockedSince.get(this.#subject.resource.address)))
      return undefined
    const advice = `Stop that writer or \`ignore\` the field, then run ${this.#apply()}.`
    return { blocked: `Another writer has undone ${MAX_HEALS} heals in a row, so healing has stopped. ${advice}` }
  }

  #dependencies(): Verdict | undefined {
    const unready = this.#subject.resource.dependsOn.filter((address) => !this.#situation.isReady(address))
    return unready.length > 0 ? { waits: `It waits for ${someOf(unready)}.` } : undefined
  }

  #withoutValue(fields: readonly SecretField[]): Verdict | undefined {
    const field = this.#assessment.valueless.find((valueless) => fields.includes(valueless))
    if (!field) return undefined
    if (this.#situation.survey.estate.secrets.get(field.address)?.origin)
      return { waits: `It waits for a value of ${field.address}.` }
    const { name } = parseAddress(field.address)
    return {
      blocked: `${field.path} needs the secret ${name}, which has no value. Run \`driftwarden secret set ${name}\`.`,
    }
  }

  #needsReplacing(fixed: readonly Difference[]): Verdict {
    return {
      blocked: `${pathsOf(fixed)} cannot change in place. To replace it, with a new id, run ${this.#apply(' --recreate')}.`,
    }
  }

  #misdirected(astray: readonly Difference[]): Verdict | undefined {
    if (astray.length === 0) return undefined
    const isIgnored = astray.some((difference) => this.#assessment.ignored.includes(difference))
    const advice = isIgnored
      ? `Declare what is live, or stop ignoring it and run ${this.#apply()}.`
      : `Run ${this.#apply()}.`
    return {
      blocked: `No secret is sent while ${pathsOf(astray)}, which decides where it goes, is not as declared. ${advice}`,
    }
  }

  #apply(flags = ''): string {
    return `\`driftwarden apply ${this.#subject.resource.address}${flags}\``
  }
}

function pathsOf(differences: readonly Difference[]): string {
  return someOf(differences.map(({ path }) => path))
}
