import { refuse } from '../server/refusal.ts'
import type { Content } from './document.ts'

export interface Source extends Content {
  name: string
  revision: number
}

/** Keys of an object that name objects of another collection. */
const REFERENCES = [
  { from: 'providers', key: 'credential', to: 'credentials', noun: 'credential' },
  { from: 'profiles', key: 'provider', to: 'providers', noun: 'provider' },
  { from: 'profiles', key: 'providers', to: 'providers', noun: 'provider' },
]

/** Refuses a set of sources that does not compose into one working deployment. */
export function checkDeployment(sources: Source[]): void {
  const owners = new Map<string, string>()
  for (const { name: source, objects, fields } of sources) {
    for (const claim of [...objects.map(({ collection, name }) => `${collection}/${name}`), ...fields.keys()]) {
      const owner = owners.get(claim)
      if (owner === source) invalid(`${claim} is defined twice in source "${source}"`)
      if (owner !== undefined) invalid(`${claim} is defined in both source "${owner}" and source "${source}"`)
      owners.set(claim, source)
    }
  }

  for (const { objects, fields } of sources) {
    for (const { collection, index, name, body } of objects) {
      for (const { from, key, to, noun } of REFERENCES) {
        const named = from === collection ? [body[key]].flat().filter((value) => typeof value === 'string') : []
        const unknown = named.find((value) => !owners.has(`${to}/${value}`))
        if (unknown) invalid(`${collection}[${index}] (${name}): unknown ${noun} "${unknown}"`)
      }
    }
    const fallback = fields.get('default_provider')
    if (fallback && !owners.has(`providers/${fallback}`)) invalid(`default_provider: unknown provider "${fallback}"`)
  }
}

function invalid(problem: string): never {
  return refuse(422, `invalid deployment: ${problem}`)
}
