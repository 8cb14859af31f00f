import { maskTokens } from './mask.ts'

const TAG = '[\\u{e0020}-\\u{e007e}]'
const PICTURE = '\\p{Extended_Pictographic}[\\ufe0e\\ufe0f\\p{Emoji_Modifier}]?'
/** Only three flags are spelt in tags. Any other tags behind a black flag are a message. */
const FLAG = `\\u{1f3f4}(?:${['gbeng', 'gbsct', 'gbwls'].map(asTags).join('|')})\\u{e007f}`

/** The source of a pattern for one emoji, with the joiners, selectors and tags that are part of it. */
export const EMOJI = `${FLAG}|[#*0-9]\\ufe0f?\\u20e3|${PICTURE}(?:\\u200d${PICTURE})*`

const INVISIBLE = '[\\p{Cc}\\p{Default_Ignorable_Code_Point}\\u2028\\u2029\\ufff9-\\ufffb]'
const ANY_INVISIBLE = new RegExp(INVISIBLE, 'u')
const INVISIBLE_RUNS = new RegExp(`${EMOJI}|(${INVISIBLE}+)`, 'gu')
const TAG_RUNS = new RegExp(`${FLAG}|(${TAG}+)`, 'gu')

/** Line breaks, and the single marks that Persian, Hebrew, Indic scripts or Japanese names are properly spelt with. */
const ORDINARY = new RegExp(
  [
    '^\\ufeff|[\\t\\n\\r]',
    '(?<=[\\u0590-\\u0dff\\u1000-\\u109f\\u1780-\\u18af])[\\u061c\\u180b-\\u180e\\u200c-\\u200f]',
    '(?<=\\p{Script=Han})\\p{Variation_Selector}',
  ].join('|'),
  'gu',
)

/** Replaces each run of characters that take no room, or that break or reorder a line. An emoji stays whole. */
export function replaceInvisible(text: string, replace: (run: string) => string): string {
  if (!ANY_INVISIBLE.test(text)) return text
  return text.replace(INVISIBLE_RUNS, (match, run: string | undefined) => (run ? replace(run) : match))
}

/** The runs of invisible characters that no ordinary writing needs. A model reads them, and a person cannot. */
export function hiddenRunsIn(text: string): string[] {
  return [...text.replace(ORDINARY, ' ').matchAll(INVISIBLE_RUNS)].flatMap(([, run]) => run ?? [])
}

/** Unicode has an invisible tag for each ASCII character. This shows what a run of them says. */
export function decodeTags(text: string): string {
  const decoded = (run: string): string => run.replace(/./gu, (tag) => String.fromCharCode(tag.charCodeAt(1) & 0x7f))
  return text.replace(TAG_RUNS, (match, run: string | undefined) =>
    run ? `[hidden text: ${maskTokens(decoded(run))}]` : match,
  )
}

function asTags(text: string): string {
  return text.replace(/./g, (letter) => String.fromCodePoint(0xe0000 + letter.charCodeAt(0)))
}
