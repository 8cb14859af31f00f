import * as z from 'zod'
import { UserError } from '../../core/errors.ts'
import { type Creation, defineKind, type Live } from '../../core/kind.ts'
import { type SecretRef, secretRef } from '../../core/placeholder.ts'
import type { PistraClient } from './client.ts'
import { checkedName, pathName } from './content.ts'
import { secretClaim } from './mentions.ts'

const KIND = 'pistra.secret'

const schema = z.strictObject({
  name: pathName.optional().describe("The NAME in ${secret:NAME}; the declaration's name by default."),
  value: secretRef,
})

type Spec = { name: string; value: SecretRef }

export const secret = defineKind<PistraClient, z.infer<typeof schema>, Spec>({
  name: KIND,
  summary: "A value in Pistra's sealed store, which can be written and never read.",
  schema,
  traits: { name: { immutable: true, destination: true }, value: { secret: 'repeatable' } },
  normalise: (declared, name) => ({ name: checkedName(declared.name ?? name), value: declared.value }),
  identity: (spec) => String(spec.name),
  recognisedBy: 'identity',
  removals: [],

  /** The store can be neither read nor listed, so what we have written is all that is known of it. */
  list: async (reader) => reader.bound(KIND).map(({ id }) => toLive(id)),
  presume: ({ name }) => toLive(name),
  create: seal,
  update: seal,
  claims: (spec) => [{ name: secretClaim(spec.name) }],
})

async function seal(client: PistraClient, { spec: { name, value } }: Creation<Spec>): Promise<Live> {
  if (!value) throw new UserError(`There is no value to seal as ${name}: store one with \`driftwarden secret set\`.`)
  await client.putSecret(name, value)
  return toLive(name)
}

function toLive(name: string): Live {
  return { id: name, name, spec: { name } }
}
