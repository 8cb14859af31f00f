import type { FC, PropsWithChildren } from 'hono/jsx'
import { link } from '../links.ts'
import type { View } from '../view.ts'
import { count } from './text.tsx'

const PAGE_SIZE = 50

export interface Slice<T> {
  items: T[]
  page: number
  total: number
}

/** A page past the end gives the last one, since the list may have shrunk. */
export function slice<T>(items: readonly T[], { query }: View): Slice<T> {
  const page = Math.max(1, Math.min(Math.trunc(Number(query.page)) || 1, Math.ceil(items.length / PAGE_SIZE)))
  return { items: items.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE), page, total: items.length }
}

export const Pager: FC<{ view: View; of: Slice<unknown> }> = ({ view, of: { items, page, total } }) => {
  if (total <= PAGE_SIZE) return null
  const skipped = (page - 1) * PAGE_SIZE
  const to = (other: number): string => link(view.path, { ...view.query, page: other })
  return (
    <nav class="pager" aria-label="Pages">
      <span class="muted">{`${count(skipped + 1)}–${count(skipped + items.length)} of ${count(total)}`}</span>
      {page > 1 && (
        <a class="button small" rel="prev" href={to(page - 1)}>
          Previous
        </a>
      )}
      {skipped + items.length < total && (
        <a class="button small" rel="next" href={to(page + 1)}>
          Next
        </a>
      )}
    </nav>
  )
}

/** Without `autocomplete="off"`, Back would bring back what was typed beside the list from before it was sent. */
export const Filters: FC<PropsWithChildren<{ view: View; hint: string; value?: string }>> = ({
  view,
  hint,
  value = view.query.q,
  children,
}) => (
  <search>
    <form class="filters" method="get" action={view.path} autocomplete="off">
      <input type="search" name="q" value={value} placeholder={hint} aria-label={hint} maxlength={500} />
      {children}
      <button type="submit">Filter</button>
    </form>
  </search>
)

interface ChoiceProps {
  view: View
  name: string
  /** What no choice is called. */
  all: string
  options: Iterable<string>
  show?(option: string): string
}

export const Choice: FC<ChoiceProps> = ({ view, name, all, options, show = String }) => {
  const chosen = view.query[name]
  const offered = [...new Set([...options, ...(chosen ? [chosen] : [])])]
  return offered.length > 1 || chosen ? (
    <select name={name} aria-label={all}>
      <option value="">{all}</option>
      {offered.map((option) => (
        <option value={option} selected={option === chosen}>
          {show(option)}
        </option>
      ))}
    </select>
  ) : null
}

export const NoMatch: FC<{ view: View }> = ({ view }) => (
  <p class="empty">
    Nothing matches. <a href={view.path}>Clear the filters</a>
  </p>
)
