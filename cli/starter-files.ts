import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { CredentialRef } from '../shared/core/placeholder.ts'
import { SCHEMA_FILES } from '../shared/wiring/local/editor-schemas.ts'

export interface FirstTarget {
  name: string
  platform: string
  endpoint?: string
  token: CredentialRef
}

export const CONFIG_FILE = 'driftwarden.yaml'

export function configText({ name, platform, endpoint, token }: FirstTarget, antFolder?: string): string {
  return `# yaml-language-server: $schema=${SCHEMA_FILES.config}
targets:
  ${scalar(name)}:
    platform: ${platform}${endpoint ? `\n    endpoint: ${JSON.stringify(endpoint)}` : ''}
    token: { ${'env' in token ? `env: ${scalar(token.env)}` : `secret: ${scalar(token.secret)}`} }
${antFolder === undefined ? '' : bundlesText(name, antFolder)}
# manual: drift is reported, and \`driftwarden apply\` fixes it. auto: it is healed too. observe: nothing is written.
policy: { mode: manual }

# alerts:
#   team: { type: slack, url: { secret: slack-url } }
`
}

function bundlesText(target: string, antFolder: string): string {
  const targets = `targets: [${scalar(target)}]`
  return `
bundles:
  # What \`ant apply\` manages. It is watched, and never written.
  agents: { format: ant, path: ${JSON.stringify(antFolder)}, ${targets} }
  # Your own declarations, such as credentials for its vaults.
  default: { path: declared, ${targets}, uses: [agents], secrets: ["*"] }
`
}

export const SAMPLE = `# yaml-language-server: $schema=../${SCHEMA_FILES.declaration}
# Every .yaml, .yml and .json file in this folder holds declarations. For example:
#
# kind: claude.agent
# name: support
# spec:
#   model: claude-opus-4-7
#   system: Answer questions about our product.
`

export const EDITOR_SETTINGS = `${JSON.stringify(
  {
    'yaml.schemas': {
      [`./${SCHEMA_FILES.config}`]: CONFIG_FILE,
      [`./${SCHEMA_FILES.declaration}`]: ['declared/**/*.yaml', 'declared/**/*.yml'],
    },
  },
  null,
  2,
)}\n`

/** Resolves to false, and writes nothing, if the file exists. */
export async function createFile(dir: string, path: string, text: string): Promise<boolean> {
  await mkdir(dirname(join(dir, path)), { recursive: true })
  return writeFile(join(dir, path), text, { flag: 'wx' }).then(
    () => true,
    (error: NodeJS.ErrnoException) => (error.code === 'EEXIST' ? false : Promise.reject(error)),
  )
}

/** Quoted where YAML would take it for something other than text. */
function scalar(text: string): string {
  return /^(?!(?:true|false|null)$)[a-z_][\w.-]*$/i.test(text) ? text : JSON.stringify(text)
}
