import * as z from 'zod'
import type { Catalog } from '../../core/catalog.ts'
import { type CheckedConfig, checkConfig } from '../check/config.ts'
import { decode, encode } from './format.ts'

/** `driftwarden.yaml` at one time, and the body that the bucket keeps it as. */
export type ConfigRevision = CheckedConfig & { body: Uint8Array }

const storedSchema = z.object({ config: z.unknown() })

export function encodeConfig(document: unknown): Uint8Array {
  return encode({ config: document })
}

export function storedConfig(key: string, body: Uint8Array, catalog: Catalog, forStack: boolean): ConfigRevision {
  const { value, problem } = decode(key, body, storedSchema)
  if (problem) return { body, problems: [problem] }
  return { body, ...checkConfig({ file: key, document: value.config }, catalog, { forStack }) }
}
