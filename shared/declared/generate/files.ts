import type { Catalog } from '../../core/catalog.ts'
import { configJsonSchema, declarationJsonSchema } from './json-schema.ts'
import { reference } from './reference.ts'

/** The text of each file that is made from the schemas, by its path in the repository. */
export function generatedFiles(catalog: Catalog): Map<string, string> {
  return new Map([
    ['schema/config.json', `${JSON.stringify(configJsonSchema(catalog), null, 1)}\n`],
    ['schema/declaration.json', `${JSON.stringify(declarationJsonSchema(catalog), null, 1)}\n`],
    ['docs/reference.md', reference(catalog)],
  ])
}
