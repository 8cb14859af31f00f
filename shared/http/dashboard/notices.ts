import { deleteCookie, getCookie, setCookie } from 'hono/cookie'
import * as z from 'zod'
import { jsonFields } from '../../core/redactor.ts'
import { clip } from '../../core/text.ts'
import type { RequestContext } from '../context.ts'

/** The actions that have a button. */
export const BUTTONS = [
  'scan',
  'reconcile',
  'rotate',
  'pause',
  'resume',
  'investigate',
  'quarantine',
  'release',
] as const
export type Button = (typeof BUTTONS)[number]

const MAX_SUBJECT = 300
/** Long enough to sign in again. */
const LIFETIME_SECONDS = 600

/** What came of a button. `overtaken`: the second click of a double click. `lapsed`: nobody was signed in. */
const noticeSchema = z.object({
  action: z.enum(BUTTONS),
  outcome: z.enum(['done', 'overtaken', 'lapsed']),
  /** A target or an address; absent for everything. */
  subject: z.string().max(MAX_SUBJECT).optional(),
})
export type Notice = z.infer<typeof noticeSchema>

/** It travels in a cookie, since one in the URL would come back with every reload. */
export function leaveNotice(c: RequestContext, { subject, ...notice }: Notice, secure: boolean): void {
  const text = JSON.stringify({ ...notice, subject: subject && clip(subject, MAX_SUBJECT) })
  setCookie(c, cookieName(c), text, { httpOnly: true, secure, sameSite: 'Lax', maxAge: LIFETIME_SECONDS })
}

export function readNotice(c: RequestContext): Notice | undefined {
  return noticeSchema.safeParse(jsonFields(getCookie(c, cookieName(c)) ?? '')).data
}

export function takeNotice(c: RequestContext): Notice | undefined {
  const notice = readNotice(c)
  if (notice) deleteCookie(c, cookieName(c))
  return notice
}

export function noticeText({ action, outcome, subject }: Notice): string {
  const what = subject ?? 'every target'
  if (outcome === 'overtaken') return `${what} had already been rotated, so nothing more was issued.`
  if (outcome === 'lapsed') return `Your sign-in had lapsed, so this was not done: ${action} ${what}.`
  return {
    scan: `A scan of ${what} is queued.`,
    reconcile: `Reconciling ${what} is queued. The history will show what it did.`,
    rotate: `The rotation of ${what} is queued. The history will show how it went.`,
    pause: `Unattended writes to ${what} are paused. Scans and alerts go on.`,
    resume: `Unattended writes to ${what} are back on, except where a pause is shown below. What was held back is queued.`,
    investigate: `An investigation of ${what} is queued. Reload this page to see it.`,
    quarantine: `The quarantine of ${what} is saved. Reload this page to see what has stopped.`,
    release: `The release of ${what} is queued. The history will show what was resumed.`,
  }[action]
}

function cookieName(c: RequestContext): string {
  return `driftwarden-notice-${new URL(c.req.url).port || 80}`
}
