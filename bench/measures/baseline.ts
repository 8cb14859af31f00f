import assert from 'node:assert/strict'
import { KEYS } from '../../sandbox/keys.ts'
import type { Platform } from '../rig/platform.ts'
import { CONNECTIONS } from '../rig/terms.ts'

const HEADERS = {
  'x-api-key': KEYS.claude,
  'anthropic-version': '2023-06-01',
  'anthropic-beta': 'managed-agents-2026-04-01',
}

/** The least that a Terraform refresh must do: read each resource, ten at a time. It compares nothing. */
export async function readOneByOne(platform: Platform): Promise<{ milliseconds: number; requests: number }> {
  const url = await platform.ask('url')
  const paths = (await platform.ask('paths')).values()
  async function connection(): Promise<void> {
    for (const path of paths) {
      const response = await fetch(url + path, { headers: HEADERS })
      assert.equal(response.status, 200, `${path}: ${await response.text()}`)
    }
  }

  await platform.ask('resetTraffic')
  const startedAt = performance.now()
  await Promise.all(Array.from({ length: CONNECTIONS }, connection))
  return { milliseconds: performance.now() - startedAt, requests: (await platform.ask('traffic')).requests }
}
