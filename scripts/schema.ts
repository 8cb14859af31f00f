import { writeFile } from 'node:fs/promises'
import { generatedFiles } from '../shared/declared/generate/files.ts'
import { catalog } from '../shared/wiring/catalog.ts'

for (const [path, text] of generatedFiles(catalog)) {
  await writeFile(new URL(`../${path}`, import.meta.url), text)
  console.log(`wrote ${path}`)
}
