import { plural } from '../../shared/core/text.ts'
import type { Proposal } from '../proposal.ts'
import { render } from '../terminal/line.ts'
import { planSections, planSummary } from './plan.ts'

/** For each of at most five sections, so that the whole fits GitHub's 65,536 characters for a comment. */
const SECTION_CHARACTERS = 12_000

/** Every name and value stands in a code block, where no mention, link or markup takes effect. */
export function planMarkdown(proposal: Proposal, full: boolean): string[] {
  const sections = planSections(proposal, full).flatMap(({ title, lines }) => {
    // A diff is coloured by the first character of each line.
    const marked = lines.map((line) => render(line).replace(/^( +)([-+]) /, '$2$1 '))
    return ['', `#### ${title}`, '', ...fenced('diff', full ? marked : fitted(marked))]
  })
  const summary = planSummary(proposal).map((line) => render(line))
  return ['### Driftwarden plan', '', ...fenced('text', summary), ...sections]
}

function fenced(language: string, lines: readonly string[]): string[] {
  const longest = (lines.join('\n').match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2)
  const fence = '`'.repeat(longest + 1)
  return [fence + language, ...lines, fence]
}

function fitted(lines: readonly string[]): readonly string[] {
  let size = 0
  const end = lines.findIndex((line) => {
    size += line.length + 1
    return size > SECTION_CHARACTERS
  })
  return end < 0 ? lines : [...lines.slice(0, end), `… and ${plural(lines.length - end, 'more line')} (see --full)`]
}
