import * as z from 'zod'
import type { Run } from '../core/run.ts'
import { Damaged, decode, encode } from '../ledger/stored-json.ts'

/** Under the one prefix that the `api` function may write. */
const KEY = 'ledger/sign-ins.json'
const WRITE_ATTEMPTS = 10
/** Past this, a caller's oldest session ends. So nobody can grow the list without bound, or push others off it. */
export const MAX_SIGN_INS_EACH = 100

const signInSchema = z.object({
  /** Of no use without the signature that the cookie has beside it. */
  id: z.string(),
  actor: z.string(),
  until: z.string(),
  /** Of a person: those of their groups that had a role. */
  groups: z.array(z.string()).optional(),
})
const listSchema = z.object({ signIns: z.array(signInSchema) })

/** A dashboard session. It counts only while it is on the list in the bucket, which every replica reads. */
export type SignIn = z.infer<typeof signInSchema>

export async function findSignIn(run: Run, id: string): Promise<SignIn | undefined> {
  return (await read(run)).signIns.find((signIn) => signIn.id === id)
}

export function addSignIn(run: Run, signIn: SignIn): Promise<void> {
  return update(run, (signIns) => {
    const others = signIns.filter(({ id }) => id !== signIn.id)
    const oldest = others.filter(({ actor }) => actor === signIn.actor).slice(0, 1 - MAX_SIGN_INS_EACH)
    return [...others.filter((one) => !oldest.includes(one)), signIn]
  })
}

export function removeSignIn(run: Run, id: string): Promise<void> {
  return update(run, (signIns) => signIns.filter((signIn) => signIn.id !== id))
}

/** Those that have not run out. A damaged list has none: everyone signs in again, and that replaces it. */
async function read({ bucket, clock, log }: Run): Promise<{ signIns: SignIn[]; etag: string | null }> {
  const object = await bucket.get(KEY)
  if (typeof object !== 'object') return { signIns: [], etag: null }
  try {
    const { signIns } = decode(KEY, object.body, listSchema)
    return { signIns: signIns.filter(({ until }) => new Date(until) > clock.now()), etag: object.etag }
  } catch (error) {
    if (!(error instanceof Damaged)) throw error
    log.warn({ error: error.fault }, 'everyone must sign in again')
    return { signIns: [], etag: object.etag }
  }
}

/** `change` must be safe to repeat, since a write that landed may still answer `conflict`. */
async function update(run: Run, change: (signIns: SignIn[]) => SignIn[]): Promise<void> {
  for (let attempt = 1; attempt <= WRITE_ATTEMPTS; attempt++) {
    const { signIns, etag } = await read(run)
    if ((await run.bucket.put(KEY, encode({ signIns: change(signIns) }), etag)) !== 'conflict') return
    await run.clock.sleep(Math.random() * 50 * attempt)
  }
  throw new Error(`${KEY} kept changing, so it could not be written`)
}
