import type { Child, FC } from 'hono/jsx'
import type { Change } from '../../../core/finding.ts'
import { plural } from '../../../core/text.ts'
import { type DiffLine, diffLines } from '../diff-lines.ts'

const ELEMENTS = { declared: 'del', live: 'ins', both: 'div', skipped: 'div' } as const
const FIELDS_SHOWN = 50
const LINES_SHOWN = 100

/** `past`: it is from the history, so its second side may no longer be live. */
export const Diff: FC<{ changes: readonly Change[]; past?: boolean }> = ({ changes, past }) => (
  <div class="diffs">
    <p class="legend">
      <span class="declared">− Declared</span>
      <span class="live">+ {past ? 'Found' : 'Live'}</span>
    </p>
    <Folded after={FIELDS_SHOWN} noun="field" items={changes.map((change) => <Field change={change} />)} />
  </div>
)

const Field: FC<{ change: Change }> = ({ change }) => (
  <section class="diff">
    <h3>
      {change.path}
      {(change.declared ?? null) === null && <span>not declared</span>}
      {(change.live ?? null) === null && <span>absent from what is live</span>}
    </h3>
    <Folded after={LINES_SHOWN} noun="line" items={diffLines(change).map((line) => <Line {...line} />)} />
  </section>
)

/** The rest is in the page too, so it opens with no script and no second request. */
const Folded: FC<{ after: number; noun: string; items: Child[] }> = ({ after, noun, items }) => (
  <>
    {items.slice(0, after)}
    {items.length > after && (
      <details class="rest">
        <summary>Show {plural(items.length - after, `more ${noun}`)}</summary>
        {items.slice(after)}
      </details>
    )}
  </>
)

const Line: FC<DiffLine> = ({ side, spans }) => {
  const Element = ELEMENTS[side]
  return (
    <Element class={`line ${side}`}>{spans.map(({ text, differs }) => (differs ? <mark>{text}</mark> : text))}</Element>
  )
}

/** Between two versions, neither of which need be the declared one. */
export const VersionDiff: FC<{ changes: readonly Change[] }> = ({ changes }) => (
  <div class="diffs">
    <p class="legend">
      <span class="declared">− Before</span>
      <span class="live">+ After</span>
    </p>
    {changes.map((change) => (
      <section class="diff">
        <h3>{change.path}</h3>
        <Folded after={LINES_SHOWN} noun="line" items={diffLines(change).map((line) => <Line {...line} />)} />
      </section>
    ))}
  </div>
)
