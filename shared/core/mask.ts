import { isFields, mapValues } from './data.ts'
import { REDACTED } from './secret.ts'

const TOKEN_SHAPES = new RegExp(
  [
    /\bsk-[\w-]{16,}/,
    /\bhalo_sat_[0-9a-f]+/,
    /\bwhsec_[\w+/=]{16,}/,
    /\b(?:gh[pousr]|github_pat)_[\w-]{20,}(?:\.[\w-]+){0,2}/,
    /\bglpat-[\w-]{20,}/,
    /\bxox[a-z]-[\w-]{10,}/,
    /\b[sr]k_(?:live|test)_\w{16,}/,
    /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
    /\bAIza[\w-]{35}/,
    /(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+/,
    /(?<=\bBearer )[\w.~+/=-]{16,}/,
    /(?<=:\/\/[^\s/:@]{1,64}:)[^\s/@]{1,256}(?=@)/,
    /(?<=[?&](?:api_?key|key|token|access_token|secret|password)=)[^\s&"]+/,
    /(?<=hooks\.slack\.com\/services\/)[\w/]+/,
  ]
    .map((shape) => shape.source)
    .join('|'),
  'g',
)

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----([\s\S]*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g
const KEY_MATERIAL = /[\w+/=]{16,}/g
const WORD = /[\p{L}\p{Default_Ignorable_Code_Point}]{2,}/gu
/** A key's short last line can look like words. */
const MAX_WORDS_IN_KEY = 2

const CREDENTIAL_FIELD =
  /(?:token|secret|password|passphrase|authorization|cookie|(?:api|access|private|secret|signing)[_-]?key|secret_value)s?$/i

/** Pistra's `${secret:NAME}` and `${VARIABLE}` name a value without holding it. */
const ONLY_A_NAME = /^(?:Bearer )?\$\{[^}]+\}$/

export function maskTokens(text: string): string {
  return text.replace(PRIVATE_KEY, maskPrivateKey).replace(TOKEN_SHAPES, REDACTED)
}

/** Sentences behind a key's first line stay, or that line would hide the rest of a prompt from whoever reads its diff. */
function maskPrivateKey(block: string, body: string): string {
  const rest = body.replace(/(?:Proc-Type|DEK-Info): \S+/g, '').replace(KEY_MATERIAL, '')
  const isKey = (rest.match(WORD)?.length ?? 0) <= MAX_WORDS_IN_KEY
  return isKey ? REDACTED : block.replace(TOKEN_SHAPES, REDACTED).replace(KEY_MATERIAL, REDACTED)
}

/** Platform data with its credential fields and well-known token shapes hidden. `field` is the name that it stands under. */
export function mask(value: unknown, field = ''): unknown {
  if (typeof value === 'string') {
    return value && CREDENTIAL_FIELD.test(field) && !ONLY_A_NAME.test(value) ? REDACTED : maskTokens(value)
  }
  if (Array.isArray(value)) return value.map((item) => mask(item, field))
  return isFields(value) ? mapValues(value, mask) : value
}

/** Whether text is unfit to stand in a declaration. `field` is the name that it stands under. */
export function isCredential(text: string, field = ''): boolean {
  // `${secret:NAME}` only names a value, and `secrets: block` and `max_tokens: 10M` are settings.
  const literal = text.replace(/\$\{[^{}]+\}/g, '')
  const isSetting = field.endsWith('s') && text.length < 16
  return maskTokens(literal) !== literal || (literal === text && !isSetting && mask(text, field) !== text)
}

/** Hides only what `isCredential` finds, so that a setting such as `max_tokens` can still be compared. */
export function maskCredentials(value: unknown, field = ''): unknown {
  if (typeof value === 'string') return isCredential(value, field) ? mask(value, field) : value
  if (Array.isArray(value)) return value.map((item) => maskCredentials(item, field))
  return isFields(value) ? mapValues(value, maskCredentials) : value
}
