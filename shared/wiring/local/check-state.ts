import type { SharedState } from '../../core/shared-state.ts'
import type { Engine } from '../../engine/engine.ts'
import { assertConditionalWrites } from '../../runtime/shared-bucket.ts'
import type { Check } from '../../usecases/queries/doctor.ts'

/** Any of the store's own locations would do, with a value or without. */
const LOCATION = 'internal/doctor'

/** What `doctor` adds for a project with `state:`. */
export function checkSharedState({ bucket, secrets, redactor }: Engine, { url }: SharedState): Promise<Check[]> {
  const check = (name: string, probe: Promise<unknown>, detail: string): Promise<Check> =>
    probe.then(
      () => ({ name, ok: true, detail }),
      (error: unknown) => ({ name, ok: false, detail: redactor.explain(error) }),
    )
  const folder = secrets.describe(LOCATION).slice(0, -LOCATION.length)
  return Promise.all([
    check('bucket', assertConditionalWrites(bucket, url), `${url} honours conditional writes`),
    check('secret store', secrets.current(LOCATION), `${folder} can be read`),
  ])
}
