import * as z from 'zod'
import { isFields } from '../../core/data.ts'
import { UserError } from '../../core/errors.ts'
import { formatPath } from '../../core/field-path.ts'
import { isCredential } from '../../core/mask.ts'
import type { PathSegment } from '../../core/trait.ts'
import { BadYaml, lineOfAlteredNumber, parseYaml } from './yaml-text.ts'

const PATH_NAME_RULE = 'use at most 128 ASCII letters, digits, ".", "_" and "-", starting with a letter or digit'

/** Source and secret names go into routes. */
export const pathName = z.string().regex(/^\w[\w.-]{0,127}$/, PATH_NAME_RULE)

/** The schema never sees a name that is taken from the declaration. */
export function checkedName(name: string): string {
  if (pathName.safeParse(name).success) return name
  throw new UserError(`set name in its spec, since Pistra cannot take the declaration's: ${PATH_NAME_RULE}`)
}

export const mapping = z.record(z.string(), z.unknown())

/** Content may be written in place, or as YAML text, which is how a `{ file }` arrives. */
export function asData(content: unknown): unknown {
  return typeof content === 'string' ? parseYaml(content).data : content
}

/** Reports, at `key`, what is wrong with declared content: as YAML, as a place for credentials, and by `faultsOf`. */
export function checkContent(
  context: z.RefinementCtx,
  key: string,
  content: unknown,
  faultsOf: (data: unknown) => (string | false)[],
): void {
  for (const message of contentFaults(content, faultsOf)) {
    if (message) context.addIssue({ code: 'custom', path: [key], message })
  }
}

function contentFaults(content: unknown, faultsOf: (data: unknown) => (string | false)[]): (string | false)[] {
  if (typeof content !== 'string') return [...faultsOf(content), ...literalFaults(content)]
  try {
    const yaml = parseYaml(content)
    const line = lineOfAlteredNumber(content, yaml)
    if (line)
      return [`the number at line ${line} would not be sent as typed: quote it if it is text, or write it plainly`]
    return [...faultsOf(yaml.data), ...literalFaults(yaml.data), hasLiteralBesideData(content, yaml.data)]
  } catch (error) {
    if (error instanceof BadYaml) return [`this is not usable YAML: ${error.message}`]
    throw error
  }
}

/** Pistra would take a literal credential, but declarations are stored and shown, and secret values never are. */
export function literalFaults(data: unknown, segments: readonly PathSegment[] = []): string[] {
  if (Array.isArray(data))
    return data.flatMap((item, index) => literalFaults(item, [...segments, { item: `${index}` }]))
  if (isFields(data)) return Object.entries(data).flatMap(([key, value]) => literalFaults(value, [...segments, key]))
  const key = segments.findLast((segment) => typeof segment === 'string') ?? ''
  return typeof data === 'string' && isCredential(data, key) ? [literalAdvice(formatPath(segments) || 'this')] : []
}

/** The text is stored whole, so a key in a comment would rest there too. */
function hasLiteralBesideData(text: string, data: unknown): string | false {
  return (
    isCredential(text.match(/#.*/g)?.join('\n') ?? '') && literalFaults(data).length === 0 && literalAdvice('a comment')
  )
}

function literalAdvice(place: string): string {
  return `${place} looks like a credential: write \${secret:NAME}, and declare a pistra.secret of that name`
}
