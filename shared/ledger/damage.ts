import { digest } from '../core/data.ts'
import { UserError } from '../core/errors.ts'
import type { FindingDraft } from '../core/finding.ts'
import type { StoredObject } from '../core/runtime.ts'
import type { PageName } from './page.ts'
import { keyOfPage, subjectOf } from './page-keys.ts'

/** A page that is not JSON, is cut short or has the wrong shape. It must never be taken for an empty one. */
export class DamagedPage extends UserError {
  override readonly name = 'DamagedPage'
  readonly page: PageName
  readonly stored: StoredObject

  constructor(page: PageName, stored: StoredObject, fault: string) {
    super(`${fault}: run \`driftwarden recover\``)
    this.page = page
    this.stored = stored
  }

  /** Where it is kept once it is replaced. The same damage gets the same key, and the key is no page's. */
  get copyKey(): string {
    return `ledger/damaged/${this.page}.${digest(Buffer.from(this.stored.body).toString('base64'))}.json`
  }
}

/** For `catch`: gives the damage, and throws any other error. */
export function onlyDamage(error: unknown): DamagedPage {
  if (error instanceof DamagedPage) return error
  throw error
}

const CONSEQUENCES = {
  target: 'so nothing on this target is compared or written, and no old value of any secret is revoked',
  bundle: 'so its secrets are not rotated, sent or revoked, and what uses them is not compared',
  service: 'so earlier pauses and silences are unknown, and all unattended writes were paused',
}

export function damageFinding(page: PageName): FindingDraft {
  const { type, address, bundle } = subjectOf(page)
  const message = `${keyOfPage(page)} in the bucket is damaged, ${CONSEQUENCES[type]}. Run \`driftwarden recover\`.`
  return { address, bundle, type: 'unreadable', severity: 'high', message, changes: [] }
}
