import type { Fields } from '../../../core/data.ts'
import { joined, type ResourceTypes, type Translation } from '../attributes.ts'
import { SENSITIVE } from '../state.ts'

/** pistra-dev/pistra. */
export const pistra: ResourceTypes = {
  pistra_config_source: {
    kind: 'pistra.source',
    translate: ({ name, document }) => ({ id: joined(name), ...withContent({ name }, 'document', document) }),
  },
  pistra_config_object: {
    kind: 'pistra.object',
    translate: ({ source, kind, name, body }) => ({
      id: joined(source, kind, name),
      ...withContent({ source, collection: kind, name }, 'body', body),
    }),
  },
  pistra_config_field: {
    kind: 'pistra.field',
    translate: ({ source, kind, value }) => ({
      id: joined(source, kind),
      // `yamlencode` puts quotes round plain text.
      spec: { source, name: kind, value: typeof value === 'string' ? value.replace(/^"([^"\\]*)"\s*$/, '$1') : value },
    }),
  },
}

/** With its content sensitive, all that can be watched is that it exists. */
function withContent(spec: Fields, key: string, content: unknown): Translation {
  return content === SENSITIVE
    ? { spec: { ...spec, [key]: {} }, unstated: [key] }
    : { spec: { ...spec, [key]: content || {} } }
}
