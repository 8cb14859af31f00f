import type { FindSpec, Warning } from '../../core/kind.ts'
import type { Agent } from './agent-schema.ts'
import { rosterOf } from './multiagent.ts'

export function agentWarnings(agent: Agent, find: FindSpec): Warning[] {
  return [...ofDomains(agent), ...ofRoster(agent, find)]
}

function ofDomains({ tools = [] }: Agent): Warning[] {
  return tools.flatMap((tool, toolAt) =>
    (tool.type === 'agent_toolset_20260401' ? (tool.configs ?? []) : []).flatMap((config, configAt) => {
      if (config.name !== 'web_fetch' && config.name !== 'web_search') return []
      return (['allowed_domains', 'blocked_domains'] as const).flatMap((list) =>
        (config[list] ?? []).flatMap((domain, at, all): Warning[] => {
          const message = domainFault(domain, config.name, all.slice(0, at))
          return message ? [{ path: ['tools', toolAt, 'configs', configAt, list, at], message, refused: true }] : []
        }),
      )
    }),
  )
}

function domainFault(domain: string, tool: string, earlier: readonly string[]): string | undefined {
  const refused = (what: string): string =>
    `Claude refuses a domain with ${what}: write a plain hostname, such as docs.example.com, which covers its subdomains`
  const [host = '', ...path] = domain.split('/')
  if (domain.includes('://')) return refused('a scheme')
  if (host.includes(':')) return refused('a port')
  if (domain.includes('*')) return refused('a wildcard')
  if (/\s/.test(domain)) return refused('a space')
  if (path.length > 0 && tool === 'web_fetch') return refused('a path in web_fetch')
  return earlier.includes(domain) ? 'Claude refuses a domain that is listed twice: keep one' : undefined
}

/** Only a coordinator's roster is limited to one level. A member at a given version may differ from its declaration. */
function ofRoster({ multiagent }: Agent, find: FindSpec): Warning[] {
  if (multiagent?.type !== 'coordinator') return []
  return rosterOf(multiagent).flatMap(({ at, member: { id, version } }): Warning[] => {
    const theirs = version === undefined ? (find('claude.agent', id) as Agent | undefined)?.multiagent : undefined
    // An agent may name itself by its id, and is then the one that is found.
    if (!theirs || rosterOf(theirs).some(({ member }) => member.id === id)) return []
    const message = 'Claude refuses a roster member that has a multiagent of its own: take it out of one of the two'
    return [{ path: ['multiagent', ...at], message, refused: true }]
  })
}
