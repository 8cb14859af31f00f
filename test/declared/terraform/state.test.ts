import { expect, it } from 'vitest'
import { parseState, SENSITIVE } from '../../../shared/declared/terraform/state.ts'
import { fixture } from '../../support/terraform.ts'

const stateWith = (attributes, sensitive = []) =>
  JSON.stringify({
    version: 4,
    resources: [
      {
        ...{ mode: 'managed', type: 'thing', name: 'a' },
        instances: [{ attributes, sensitive_attributes: sensitive.map((value) => [{ type: 'get_attr', value }]) }],
      },
    ],
  })
const attributesIn = (bytes) => parseState(bytes, 'state').instances[0].attributes

it.each([
  ['UTF-8', (text) => Buffer.from(text)],
  ['UTF-8 with a byte order mark', (text) => Buffer.from(`\ufeff${text}`)],
  ['UTF-16, as PowerShell saves it', (text) => Buffer.from(`\ufeff${text}\r\n`, 'utf16le')],
  ['UTF-16, big end first', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
])('reads %s', (_name, encode) => {
  expect(attributesIn(encode(stateWith({ system: 'Équipe 数据 🚀' })))).toEqual({ system: 'Équipe 数据 🚀' })
})

it('keeps a replacement character that was really there', () => {
  expect(attributesIn(Buffer.from(stateWith({ system: '\ufffd' })))).toEqual({ system: '\ufffd' })
})

it('tells a null attribute from one that the provider lacks, even if it is marked sensitive', () => {
  const attributes = attributesIn(Buffer.from(stateWith({ token: null, system: 'canary-' }, ['token', 'system'])))
  expect(attributes).toStrictEqual({ token: undefined, system: SENSITIVE })
})

it.each([
  ['terraform.tfstate', 'provider["registry.terraform.io/dshakes/halos"]'],
  ['show.json', 'registry.terraform.io/dshakes/halos'],
])("keeps the provider's address from %s", (file, provider) => {
  const { instances } = parseState(Buffer.from(fixture(file)), file)
  expect(instances.find(({ type }) => type === 'halos_service_token')).toMatchObject({ provider })
})
