import type { Issuer } from '../../core/issuer.ts'
import { Secret } from '../../core/secret.ts'
import { type HalosClient, type MintRequest, NEEDS_SESSION } from './client.ts'
import { splitMarker, withMarker } from './description.ts'

export type TokenSpec = Omit<MintRequest, 'description'> & { description?: string }

/** A token's value starts with its public id. */
const ID_IN_VALUE = /^halo_sat_([0-9a-f]{16})/

export function tokenIssuer(client: HalosClient, spec: TokenSpec): Issuer {
  return {
    ...(!client.canMint && { needsPerson: NEEDS_SESSION }),

    async issue(intent) {
      const { name, role, ttl, owner, scope } = spec
      const description = withMarker(spec.description ?? '', intent.id)
      const { value, token } = await client.mint({ name, role, ttl, owner, scope, description })
      return { value: new Secret(value.reveal(), new Date(token.expiresAt)), handle: token.id }
    },

    async strays(intent) {
      const live = (await client.tokens()).filter((token) => !token.revoked && !token.expired)
      return live.filter((token) => splitMarker(token.description).marker === intent.id).map((token) => token.id)
    },

    async revoke({ handle, value }): Promise<undefined> {
      const id = handle ?? value?.reveal().match(ID_IN_VALUE)?.[1]
      if (id) await client.revoke(id, 'Retired by Driftwarden')
    },

    async isRevoked(handle) {
      return (await client.tokens()).some((token) => token.id === handle && token.revoked)
    },
  }
}
