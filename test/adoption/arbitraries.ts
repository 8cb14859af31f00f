import fc from 'fast-check'

const PIECES = [
  ...['no', 'null', '012345', '1e3', '0o7', '1.10', 'True', '~', '<<', '2026-01-01', '__proto__', 'word'],
  ...[
    ' ',
    '  ',
    '\t',
    '\n',
    '\n\n',
    '\r\n',
    '\r',
    '\0',
    '\x1b',
    '\x7f',
    '\x85',
    '\u00a0',
    '\u2028',
    '\u202e',
    '\ufeff',
  ],
  ...[
    '\ud800',
    '😀',
    'é',
    '#',
    ' #',
    ': ',
    '- ',
    '? ',
    '---',
    '...',
    '%',
    '"',
    "'",
    '\\',
    '|',
    '>',
    '*a',
    '&a',
    '!',
    ',',
  ],
  ...['{ref: x}', '[', ']', '{', '}', '`', '@', 'a long run of words that goes on for a while'],
]

/** Text of the sorts that YAML reads as something else, or loses. */
export const awkwardText = fc.array(fc.constantFrom(...PIECES), { maxLength: 5 }).map((pieces) => pieces.join(''))

export function dataOf(text, key = text) {
  return fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, text, fc.integer(), fc.constantFrom(true, null, 0.5), tie('list'), tie('map')),
    list: fc.array(tie('value'), { maxLength: 4 }),
    map: fc.array(fc.tuple(key, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
  })).map
}
