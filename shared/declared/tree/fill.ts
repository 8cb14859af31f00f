import type { ZodType } from 'zod'
import { type Fields, isFields, mapValues, omit, own } from '../../core/data.ts'
import { ADDED_TO_FOLDER, type FolderRef } from '../../core/placeholder.ts'
import type { SchemaNode } from '../../core/schema-node.ts'
import { nodeOf } from '../../core/schema-node.ts'
import type { Fault, Path } from '../entry.ts'
import { suggest } from '../nearest.ts'
import { checkoutFault } from './checkout-fault.ts'
import { Unreadable } from './disk.ts'
import { isTyped, type Typed, textOf } from './typed.ts'

/** What placeholders stand for. `file` and `folder` throw `Unreadable`. */
export interface Resolvers {
  /** Only a bundle has vars and folders. */
  variable?(name: string): unknown
  variables?: readonly string[]
  file(path: string): string
  folder?(path: string, include: readonly string[], at: Path): { reference: FolderRef; warnings: readonly string[] }
}

interface Filled {
  document: unknown
  faults: Fault[]
  warnings: Fault[]
}

const NUMBER_CHANGED =
  'YAML would change this number: quote it to keep it as text, or write the number in its plain form'

/**
 * Fills in `{ var }`, `{ file }` and `{ dir }` where the schema allows them, and turns an unquoted value back into the
 * text that was typed where text is meant. `document` is left as it was, since the parse cache holds it.
 */
export function fill(document: unknown, schema: ZodType, resolvers: Resolvers): Filled {
  const faults: Fault[] = []
  const warnings: Fault[] = []
  const path: (string | number)[] = []

  function refuse(message: string): null {
    faults.push({ path: [...path], message })
    return null
  }

  function warn(message: string): void {
    warnings.push({ path: [...path], message })
  }

  /** `literal` holds inside a var's value and a write-only field, where nothing more is filled in. */
  function visit(value: unknown, node: SchemaNode, literal: boolean): unknown {
    if (typeof value === 'string' || value === null || node.unknown || node.asTyped) return value
    if (typeof value !== 'object') return node.takesText && !node.accepts(value) ? String(value) : value
    if (Array.isArray(value)) return value.map((item, index) => within(index, item, node.child(index), literal))
    if (isTyped(value)) return scalar(value, node)
    const fields = value as Fields
    if (!literal && node.takesVar && resolvers.variable && isOnly(fields, 'var')) return variable(fields.var, node)
    if (!literal && node.takesFile && isOnly(fields, 'file')) return fromPath(fields.file, text)
    const filled = object(fields, node.variant(fields), literal || node.writeOnly)
    return node.folder && 'dir' in filled ? folder(filled) : filled
  }

  function within(step: string | number, value: unknown, node: SchemaNode, literal: boolean): unknown {
    path.push(step)
    const filled = visit(value, node, literal)
    path.pop()
    return filled
  }

  function object(fields: Fields, node: SchemaNode, literal: boolean): Fields {
    // A section whose lines are all commented out is as good as left out. Deeper, that could widen access unseen.
    const given =
      path.length > 0
        ? fields
        : omit(
            fields,
            node.keys.filter((key) => fields[key] === null),
          )
    return mapValues(given, (value, key) => within(key, value, node.child(key), literal))
  }

  function scalar(written: Typed, node: SchemaNode): unknown {
    const text = textOf(written)
    const { value } = written
    if (typeof value === 'boolean' && node.accepts(value)) return value
    if (node.writeOnly || (node.takesText && !node.freeForm)) return text
    // Where only a number will do, `1.50` is one. In free-form data it may be text, though `1.0` is a usual float.
    const plain = node.freeForm ? /^-?(0|[1-9]\d*)\.0$/.test(text) : !/^[-+]?0\d/.test(text)
    return value !== null && plain ? value : refuse(NUMBER_CHANGED)
  }

  function variable(written: unknown, node: SchemaNode): unknown {
    const name = nameIn(written)
    const value = name === undefined ? undefined : resolvers.variable?.(name)
    if (value !== undefined) return visit(value, node, true)
    if (name === undefined) return refuse('write { var: NAME }')
    const advice = suggest(name, resolvers.variables ?? [], "add it to the bundle's vars in driftwarden.yaml")
    return refuse(`there is no var ${name}: ${advice}`)
  }

  function text(file: string): string {
    const contents = resolvers.file(file)
    const fault = contents.trim() === '' ? 'is empty: write its text, or take the field out' : checkoutFault(contents)
    if (fault) warn(`${file} ${fault}`)
    return contents
  }

  function folder(fields: Fields): unknown {
    if (ADDED_TO_FOLDER.some((key) => key in fields))
      return refuse('write only { dir: PATH }, with `include:` if need be')
    const read = resolvers.folder
    if (!read || fields.dir === null) return fields
    // The schema refuses any other `include`.
    const include = Array.isArray(fields.include) ? fields.include.filter((one) => one && typeof one === 'string') : []
    return fromPath(fields.dir, (dir) => {
      const { reference, warnings } = read(dir, include, path)
      for (const warning of warnings) warn(`${dir} ${warning}`)
      return { ...fields, ...reference }
    })
  }

  function fromPath(written: unknown, read: (path: string) => unknown): unknown {
    const isVar = isFields(written) && isOnly(written, 'var')
    const name = nameIn(isVar ? resolvers.variable?.(nameIn(written.var) ?? '') : written)
    if (!name) return refuse(isVar ? 'this needs a var that holds a path' : 'give the path as text')
    try {
      return read(name)
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      return refuse(`${name}${error.line === undefined ? '' : `:${error.line}`} ${error.message}`)
    }
  }

  return { document: visit(document, nodeOf(schema), false), faults, warnings }
}

function isOnly(fields: Fields, key: string): boolean {
  return own(fields, key) !== undefined && Object.keys(fields).length === 1
}

function nameIn(written: unknown): string | undefined {
  if (isTyped(written)) return textOf(written)
  return typeof written === 'object' || written === undefined ? undefined : String(written)
}
