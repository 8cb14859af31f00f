import type { Engine } from '../engine/engine.ts'
import { isSameText, Keyring } from './keyring.ts'
import { startupToken, type Token, tokenKeys } from './tokens.ts'

/** Every token that opens something, the strongest first. Each call is paid for: a route should use `authenticate`. */
export async function readGrants(engine: Engine, signInToken: string | undefined): Promise<Token[]> {
  const keyring = new Keyring()
  const config = await keyring.config(engine)
  const configured = (config ? tokenKeys(config) : []).map(async ({ reference, ...key }) => {
    const value = reference && (await keyring.value(engine, reference))
    return value && { ...key, value }
  })
  return [startupToken(signInToken), ...(await Promise.all(configured))].filter((token) => token !== undefined)
}

export function grantFor(grants: readonly Token[], presented: string): Token | undefined {
  const text = presented.trim()
  return text ? grants.find(({ value }) => isSameText(value.reveal().trim(), text)) : undefined
}
