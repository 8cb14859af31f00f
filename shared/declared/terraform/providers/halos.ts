import { pick, type ResourceTypes } from '../attributes.ts'

/** dshakes/halos. */
export const halos: ResourceTypes = {
  halos_service_token: {
    kind: 'halos.token',
    translate: (from) => ({ spec: pick(from, 'name', 'role', 'ttl', 'owner', 'description', 'scope') }),
  },
}
