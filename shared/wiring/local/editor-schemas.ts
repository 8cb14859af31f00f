import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import config from '../../../schema/config.json' with { type: 'json' }
import declaration from '../../../schema/declaration.json' with { type: 'json' }
import { makeStateFolder, STATE_FOLDER } from '../../runtime/local/runtime.ts'

const FOLDER = `${STATE_FOLDER}/schema`

/** Relative to the project. They belong to the installed version, so they stay out of git. */
export const SCHEMA_FILES = { config: `${FOLDER}/config.json`, declaration: `${FOLDER}/declaration.json` }

export async function writeSchemas(dir: string): Promise<void> {
  await makeStateFolder(join(dir, STATE_FOLDER))
  await mkdir(join(dir, FOLDER), { recursive: true })
  await writeFile(join(dir, SCHEMA_FILES.config), JSON.stringify(config))
  await writeFile(join(dir, SCHEMA_FILES.declaration), JSON.stringify(declaration))
}
