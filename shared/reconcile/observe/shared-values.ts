import { mapValues, own, sameData } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { Live } from '../../core/kind.ts'

/** The same read, with the declaration's own value for each field that equals it. A long prompt is then in memory once. */
export function withSharedValues(live: Live, { spec: declared }: Resource): Live {
  const spec = mapValues(live.spec, (value, field) => {
    const same = own(declared, field)
    return sameData(same, value) ? same : value
  })
  return { ...live, spec }
}
