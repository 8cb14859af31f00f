import type { FC } from 'hono/jsx'
import type { Change } from '../../../core/finding.ts'
import { type DiffLine, diffLines } from '../diff-lines.ts'

const ELEMENTS = { declared: 'del', live: 'ins', both: 'div', skipped: 'div' } as const

export const Diff: FC<{ changes: readonly Change[] }> = ({ changes }) => (
  <div class="diffs">
    <p class="legend">
      <span class="declared">− Declared</span>
      <span class="live">+ Live</span>
    </p>
    {changes.map(({ path, declared = null, live = null }) => (
      <section class="diff">
        <h3>
          {path}
          {declared === null && <span>not declared</span>}
          {live === null && <span>absent from what is live</span>}
        </h3>
        {diffLines(declared, live).map((line) => (
          <Line {...line} />
        ))}
      </section>
    ))}
  </div>
)

const Line: FC<DiffLine> = ({ side, spans }) => {
  const Element = ELEMENTS[side]
  return (
    <Element class={`line ${side}`}>{spans.map(({ text, differs }) => (differs ? <mark>{text}</mark> : text))}</Element>
  )
}
