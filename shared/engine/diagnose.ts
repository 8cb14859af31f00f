import type { Target } from '../core/desired-state.ts'
import type { Hint } from '../core/platform.ts'
import { BINDINGS_BY_ID } from '../ledger/binding.ts'
import { pauseOn } from '../ledger/controls.ts'
import { targetPage } from '../ledger/page.ts'
import { connect } from './connect.ts'
import { type Engine, servicePage } from './engine.ts'

/**
 * A webhook's word of trouble, made exact by asking the platform to try the resource. That may change it, so for what
 * we may not write, and if the platform does not answer, the webhook's own word stands.
 */
export async function diagnoseHint(engine: Engine, target: Target, hint: Hint): Promise<Hint> {
  const kind = engine.catalog.kinds.get(hint.kind)
  if (!hint.trouble || !kind?.diagnose) return hint
  try {
    if (!(await mayWrite(engine, target, hint))) return hint
    const { trouble = '' } = await kind.diagnose(await connect(engine, target), hint.id)
    return { ...hint, trouble }
  } catch (error) {
    engine.log.warn(
      { error: engine.redactor.explain(error) },
      'the trouble that a webhook told of could not be checked',
    )
    return hint
  }
}

async function mayWrite(engine: Engine, target: Target, { id }: Hint): Promise<boolean> {
  if (pauseOn(await servicePage(engine), target.name)) return false
  const { resources } = await engine.declared.load()
  const { bindings } = await engine.ledger.read(targetPage(target.name))
  return [...BINDINGS_BY_ID.find(bindings, id)].some(
    ([address, binding]) => !binding.matched && (resources.get(address)?.policy.mode ?? 'observe') !== 'observe',
  )
}
