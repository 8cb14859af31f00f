import type { Fields } from '../../core/data.ts'
import { isFields } from '../../core/data.ts'
import { valueAt } from '../../core/field-path.ts'
import type { AntKind } from './lock.ts'

/** Left out of a file, these keep their live value at an update. ant clears every other field. */
const KEPT_IF_LEFT_OUT: Partial<Record<AntKind, readonly string[]>> = {
  agent: ['execution_identity', 'multiagent.advisor', 'multiagent.subagents', 'multiagent.workflows'],
  deployment: ['schedule', 'budget', 'async_tools'],
  environment: [
    ...['scope', 'config', 'config.networking', 'config.packages'],
    ...['allowed_hosts', 'allow_mcp_servers', 'allow_package_managers'].map((key) => `config.networking.${key}`),
    ...['apt', 'cargo', 'gem', 'go', 'npm', 'pip'].map((manager) => `config.packages.${manager}`),
  ],
}

/** ant takes no notice of a pause, and a skill's name cannot change. */
export const IGNORED: Partial<Record<AntKind, readonly string[]>> = {
  deployment: ['desired_status'],
  skill: ['display_name'],
}

export function unstatedIn(kind: AntKind, request: Fields): string[] {
  return (KEPT_IF_LEFT_OUT[kind] ?? []).filter((path) => {
    const segments = path.split('.')
    return isFields(valueAt({}, request, segments.slice(0, -1))) && valueAt({}, request, segments) === undefined
  })
}
