import { addAbortSignal } from 'node:stream'
import { UserError } from '../../shared/core/errors.ts'
import { Secret } from '../../shared/core/secret.ts'
import type { Host } from '../host.ts'
import type { Session } from '../session.ts'
import { askHidden } from './prompts.ts'

/** What Secrets Manager takes. */
const MAX_BYTES = 64 * 1024
/** A byte order mark and a CRLF, which are not part of the value. */
const WRAPPING_BYTES = 5

export async function readSecret(session: Session, name: string): Promise<Secret> {
  const { host } = session
  if (host.stdin.isTTY && !session.canPrompt) {
    throw new UserError(`a value typed here could not be hidden: pipe it in, as in \`secret set ${name} < FILE\``)
  }
  const text = session.canPrompt
    ? await askHidden(session, `The value of ${name}, on one line`)
    : decode(await readAll(host)).replace(/\r?\n$/, '')
  if (text.trim() === '') {
    throw new UserError(`the value is empty, so nothing was stored: pipe it in, as in \`secret set ${name} < FILE\``)
  }
  // The prompt ends at the first line of whatever is pasted.
  if (/^-----BEGIN [A-Z ]+-----$/.test(text.trim())) {
    throw new UserError(
      `that is only the first line of a key, so nothing was stored: use \`secret set ${name} < FILE\``,
    )
  }
  if (Buffer.byteLength(text) > MAX_BYTES) throw tooLarge()
  return new Secret(text)
}

async function readAll({ stdin, signal }: Host): Promise<Buffer> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of addAbortSignal(signal, stdin)) {
    chunks.push(Buffer.from(chunk))
    size += Buffer.byteLength(chunk)
    if (size > MAX_BYTES + WRAPPING_BYTES) throw tooLarge()
  }
  return Buffer.concat(chunks)
}

function decode(bytes: Buffer): string {
  try {
    // The decoder drops a byte order mark. UTF-16 without one would pass for UTF-8, but for its NULs.
    if (!bytes.includes(0)) return new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch {}
  throw new UserError('the value is not UTF-8 text, so nothing was stored: save it as UTF-8, or encode it as base64')
}

function tooLarge(): UserError {
  return new UserError('the value is over 64 KiB, so nothing was stored: check that this is the right file')
}
