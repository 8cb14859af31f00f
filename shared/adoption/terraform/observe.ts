import { someOf } from '../../core/text.ts'
import type { Translated } from '../../declared/terraform/translate.ts'
import type { Candidate } from '../candidate.ts'

/** A resource of a state as something to observe, held to the attributes that Terraform last saw. */
export function observed(translated: Translated, target: string): Candidate {
  const { kind, id, name, label, spec, unstated, sensitive, unmarked } = translated
  const marked = sensitive.filter((path) => !unmarked.includes(path))
  return {
    ...{ kind, target, id, name, label, spec },
    ignore: [...unstated, ...marked],
    withheld: unmarked,
    notes: marked.length > 0 ? [`Marked sensitive, so neither copied nor watched: ${someOf(marked, 10)}.`] : [],
    byId: true,
    observe: true,
  }
}
