import type { Policy, PolicyLayer } from '../../core/policy.ts'
import { DEFAULT_POLICY, MODES } from '../../core/policy.ts'
import type { Orphan, TargetState } from '../observe/target-state.ts'

type OrphanPolicy = Pick<Policy, 'mode' | 'prune' | 'window'>

/** From the least that may be done to the most. */
const PRUNES: readonly Policy['prune'][] = [false, true, 'delete']

/**
 * The stricter of what an orphan's declaration last had and what it would have today. A level that now says `observe`
 * or `prune: false` outranks even the declaration's own words, unless a person overrules it with `--prune`.
 */
export function policyOfOrphan(
  { desired, target }: Pick<TargetState, 'desired' | 'target'>,
  { binding }: Orphan,
  flags: { prune?: boolean } = {},
): OrphanPolicy {
  const grant = desired.config.bundles.get(binding.bundle)
  const levels = { ...target.writtenPolicy, ...grant?.policy }
  const remembered = { mode: binding.mode, prune: binding.prune ?? false }
  // Format 1 did not keep the declaration's own words, so all that is remembered may have been them.
  const own: PolicyLayer = binding.own ?? (binding.prune ? { ...remembered, window: binding.window } : {})
  const modes = [own.mode ?? levels.mode ?? DEFAULT_POLICY.mode, remembered.mode, grant?.limits.mode]
  const prunes = [own.prune ?? levels.prune ?? DEFAULT_POLICY.prune, remembered.prune]
  if (!flags.prune && levels.mode === 'observe') modes.push('observe')
  if (levels.prune === false) prunes.push(false)
  return {
    mode: MODES.find((mode) => modes.includes(mode)) ?? 'observe',
    // It is `recreate` that allows the removal of what was replaced.
    prune: binding.replaced ? remembered.prune : (PRUNES.find((prune) => prunes.includes(prune)) ?? false),
    window: own.window ?? levels.window,
  }
}
