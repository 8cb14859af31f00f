import { endpoint } from '../../core/http.ts'
import { secretRef } from '../../core/placeholder.ts'
import { definePreset, identifier, path, scopes } from '../api/preset.ts'

export const datadog = definePreset({
  name: 'datadog',
  summary: 'An application key of a Datadog service account.',
  keys: {
    service_account: identifier.describe('Its id.'),
    api_key: secretRef,
    application_key: secretRef.describe('One with the permission `service_account_write`.'),
    scopes: scopes.optional().describe('All that the service account may do by default.'),
    endpoint: endpoint().optional().describe("Your site's API; https://api.datadoghq.com by default."),
  },
  root: '/api/v2',
  calls({ service_account, api_key, application_key, scopes, endpoint = 'https://api.datadoghq.com' }) {
    const keys = path`/service_accounts/${service_account}/application_keys`
    const body = { data: { type: 'application_keys', attributes: { name: { insert: 'name' }, scopes } } }
    const pages = { type: 'number', parameter: 'page[number]', first: 0 } as const
    const [header, headers] = ['DD-APPLICATION-KEY', { 'DD-API-KEY': api_key }]
    return {
      endpoint,
      auth: { token: application_key, header },
      headers,
      issue: { path: keys, body, value: '/data/attributes/key', id: '/data/id' },
      list: { path: `${keys}?page[size]=100`, items: '/data', id: '/id', name: '/attributes/name', pages },
      revoke: { path: `${keys}/{id}` },
      verify: { path: '/validate_keys', header, headers, tries: 15 },
    }
  },
})
