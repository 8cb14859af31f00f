import { randomInt } from 'node:crypto'
import * as z from 'zod'
import { own } from '../core/data.ts'
import { defineIssuer } from '../core/issuer.ts'
import { Secret } from '../core/secret.ts'

const DIGITS = '0123456789'
const ALPHANUMERIC = `ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz${DIGITS}`
const ALPHABETS = {
  alphanumeric: ALPHANUMERIC,
  base64url: `${ALPHANUMERIC}-_`,
  hex: `${DIGITS}abcdef`,
  digits: DIGITS,
}
const DEFAULT_LENGTH = 48
const MIN_BITS = 128

const ALPHABET_HINT = `name one of ${Object.keys(ALPHABETS).join(', ')}, or write out ten or more ASCII characters, each once, with no spaces or ranges`

function charactersOf(alphabet = 'alphanumeric'): string {
  return own(ALPHABETS, alphabet) ?? alphabet
}

/** Also catches a misspelt name or `A-Za-z0-9`, which would otherwise pass for a very small alphabet. */
function isSound(characters: string): boolean {
  return /^[!-~]{10,}$/.test(characters) && new Set(characters).size === characters.length
}

const schema = z
  .strictObject({
    type: z.literal('random'),
    length: z.int().max(4096).optional().describe(`In characters; ${DEFAULT_LENGTH} by default.`),
    alphabet: z
      .string()
      .refine((alphabet) => isSound(charactersOf(alphabet)), { error: ALPHABET_HINT, abort: true })
      .optional()
      .describe('alphanumeric (the default), base64url, hex, digits, or the characters themselves.'),
  })
  .superRefine(({ length = DEFAULT_LENGTH, alphabet }, context) => {
    const shortest = Math.ceil(MIN_BITS / Math.log2(charactersOf(alphabet).length))
    if (length >= shortest) return
    const message = `too easy to guess: with this alphabet, use a length of ${shortest} or more (${MIN_BITS} bits)`
    context.addIssue({ code: 'custom', path: ['length'], message })
  })

export const random = defineIssuer({
  name: 'random',
  summary: 'Random text, for a secret that both sides take from Driftwarden.',
  schema,
  needs: () => [],
  reach: () => ({}),
  open({ length = DEFAULT_LENGTH, alphabet }) {
    const characters = charactersOf(alphabet)
    const pick = (): string => characters.charAt(randomInt(characters.length))
    return { repeatable: true, issue: async () => ({ value: new Secret(Array.from({ length }, pick).join('')) }) }
  },
})
