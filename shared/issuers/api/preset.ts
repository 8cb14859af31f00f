import * as z from 'zod'
import { toMilliseconds } from '../../core/duration.ts'
import { defineIssuer, type IssuerType, type IssuerVerify } from '../../core/issuer.ts'
import { pathStep } from './client.ts'
import { openApi, secretsOf } from './issuer.ts'
import { type ApiSettings, ttl } from './settings.ts'

/** One service's keys, as data for the `api` issuer. */
interface Preset<Keys extends z.ZodRawShape> {
  name: string
  summary: string
  /** What a declaration says, besides `type`. */
  keys: Keys
  /** What is wrong with those keys taken together. */
  fault?(settings: z.infer<z.ZodObject<Keys>>): string | undefined
  /** Where every path of its API starts. An `endpoint` may be written with it or without. */
  root: string
  calls(settings: z.infer<z.ZodObject<Keys>>): ApiSettings & { verify: Omit<IssuerVerify, 'url'> & { path: string } }
}

export function definePreset<Keys extends z.ZodRawShape>(preset: Preset<Keys>): IssuerType {
  const { name, summary, keys, root } = preset
  type Settings = z.infer<z.ZodObject<Keys>>
  const callsOf = (settings: Settings): ReturnType<typeof preset.calls> => {
    const calls = preset.calls(settings)
    const written = calls.endpoint.replace(/\/+$/, '')
    return { ...calls, endpoint: written.endsWith(root) ? written : written + root }
  }
  return defineIssuer({
    name,
    summary,
    schema: (z.strictObject({ type: z.literal(name), ...keys }) as z.ZodType<Settings>).superRefine(
      (settings, context) => {
        const message = preset.fault?.(settings)
        if (message) context.addIssue({ code: 'custom', message })
      },
    ),
    needs: (settings) => secretsOf(callsOf(settings)),
    reach: (settings) => ({ urls: [callsOf(settings).endpoint] }),
    verify(settings) {
      const { endpoint, verify } = callsOf(settings)
      const { path, ...rest } = verify
      return { ...rest, url: endpoint + path }
    },
    open: (settings, context) => openApi(callsOf(settings), context),
  })
}

/** A path in which each value stays one step, whatever it holds. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(pathStep))
}

/** An id or a name that goes into a path. */
export const identifier = z.string().regex(/^(?!\.+$)\S+$/, 'write an id or a name, with no spaces')

export const scopes = z.array(z.string().min(1)).min(1)

/** The `ttl` key of a service that allows a key at most this long a life. */
export function ttlUpTo(most: string): z.ZodString {
  return ttl.refine((text) => toMilliseconds(text) <= toMilliseconds(most), `use ${most} or less`)
}
