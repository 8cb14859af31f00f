import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { Option } from 'commander'
import { plainName } from '../../shared/core/address.ts'
import { UserError } from '../../shared/core/errors.ts'
import { maskTokens } from '../../shared/core/mask.ts'
import { Secret } from '../../shared/core/secret.ts'
import { secretLocation } from '../../shared/core/secret-location.ts'
import { printable } from '../../shared/core/text.ts'
import { setSecret } from '../../shared/usecases/commands/change-secret.ts'
import { importTarget } from '../../shared/usecases/commands/import.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { standings } from '../../shared/usecases/queries/standings.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { SCHEMA_FILES, writeSchemas } from '../../shared/wiring/local/editor-schemas.ts'
import { findAntProject } from '../../shared/wiring/local/find-ant-project.ts'
import type { Define, Example } from '../command.ts'
import { exitOfStandings } from '../exit-code.ts'
import type { Session } from '../session.ts'
import { CONFIG_FILE, configText, createFile, EDITOR_SETTINGS, type FirstTarget, SAMPLE } from '../starter-files.ts'
import { paragraphs } from '../terminal/line.ts'
import { askHidden, askYesNo } from '../terminal/prompts.ts'
import { readSecret } from '../terminal/secret-input.ts'
import { findingsLines } from '../views/findings.ts'
import { type Imported, importedLines } from '../views/imported.ts'
import { ok } from '../views/outcomes.ts'
import { verdictLines } from '../views/standing.ts'

interface Options {
  target?: string
  platform?: string
  endpoint?: string
  keyEnv?: string
  keyStdin?: boolean
  import?: boolean
  ant: boolean
}

/** What is there afterwards. `key` is absent where the project already had a target. */
interface Started {
  created: string[]
  /** The folder of the `ant apply` project that is now watched. */
  ant?: string
  key?: { reference: FirstTarget['token']; isSet: boolean }
}

const USUAL_VARIABLE: Record<string, string> = {
  claude: 'ANTHROPIC_API_KEY',
  halos: 'HALO_TOKEN',
  pistra: 'PISTRA_TOKEN',
}

const IMPORT_QUESTION = 'Import what is live? Nothing is written to the platform.'

export const examples: Example[] = [
  ['driftwarden init', 'At a terminal: asks for a key, imports what is live, and scans'],
  ['driftwarden -C agents init --import', 'The same with no questions, using $ANTHROPIC_API_KEY'],
  ['driftwarden init --platform halos --endpoint https://halos.example.com --key-stdin < token', 'Start with Halos'],
]

export const define: Define = (command, session) => {
  command
    .option('--target <name>', 'what to call the first target (default: prod)')
    .addOption(new Option('--platform <name>', 'its platform (default: claude)').choices([...catalog.platforms.keys()]))
    .option('--endpoint <url>', 'its URL; Claude has a default')
    .option('--key-env <variable>', 'the variable that holds its key (default for Claude: ANTHROPIC_API_KEY)')
    .addOption(new Option('--key-stdin', 'read its key from stdin, into the secret store').conflicts('keyEnv'))
    .option('--import', 'declare what is live, and scan it')
    .option('--no-import', 'do not offer that')
    .option('--no-ant', 'do not watch the `ant apply` project that is found here')
    .action(async (options: Options) => {
      if (session.flags.stack !== undefined) {
        throw new UserError('a project starts locally: leave out --stack, and later run `driftwarden migrate`')
      }
      const exists = existsSync(join(session.dir, CONFIG_FILE))
      const { created, key, ant } = exists ? keep(options) : await start(session, options)
      await writeSchemas(session.dir)
      session.show([
        ...(exists ? [`${CONFIG_FILE} is there already, and was left as it is.`] : []),
        ...created.map((path) => ok(`created ${path}`)),
        ...(ant ? [ok(`watching the \`ant apply\` project in ${ant}`, 'as a bundle with format: ant')] : []),
        ok(`wrote ${Object.values(SCHEMA_FILES).join(' and ')}`, 'for completion in your editor'),
      ])

      const mayAsk = key?.isSet && session.canPrompt
      if (options.import ?? (mayAsk && (await askYesNo(session, IMPORT_QUESTION, true))))
        return importAndScan(session, created)
      session.report({ data: { created, imported: [] }, lines: key ? ['', nextStep(key, ant !== undefined)] : [] })
    })
}

function keep({ target, platform, endpoint, keyEnv, keyStdin }: Options): Started {
  if ((target ?? platform ?? endpoint ?? keyEnv ?? keyStdin) === undefined) return { created: [] }
  throw new UserError(`${CONFIG_FILE} is there already, and is never overwritten: add the target to it by hand`)
}

async function start(session: Session, options: Options): Promise<Started> {
  const { target: name = 'prod', platform = 'claude', endpoint } = options
  const variable = options.keyEnv ?? USUAL_VARIABLE[platform] ?? ''
  checkTarget({ name, platform, endpoint, token: { env: variable } })
  const inEnvironment = Boolean(session.host.env[variable]?.trim())
  const value = await keyToStore(session, options, variable, inEnvironment)
  const secret = `${name}-key`
  const token = value ? { secret } : { env: variable }

  const ant = options.ant && platform === 'claude' ? await antProjectToWatch(session) : undefined
  const files = {
    [CONFIG_FILE]: configText({ name, platform, endpoint, token }, ant),
    ...(existsSync(join(session.dir, 'declared')) ? {} : { 'declared/main.yaml': SAMPLE }),
    '.vscode/settings.json': EDITOR_SETTINGS,
  }
  const created: string[] = []
  for (const [path, text] of Object.entries(files)) if (await createFile(session.dir, path, text)) created.push(path)
  if (value) {
    const workspace = await session.open('write')
    await setSecret(workspace.engine, { name: secretLocation({ config: 'targets' }, secret) }, value)
    await session.settle(workspace)
  }
  return { created, ant, key: { reference: token, isSet: value !== undefined || inEnvironment } }
}

/** Before anything is written or asked. A key given in the wrong place is not repeated. */
function checkTarget({ name, platform, endpoint, token }: FirstTarget): void {
  const [badName] = plainName.safeParse(`${name}-key`).error?.issues ?? []
  if (badName) throw new UserError(`--target: ${badName.message}`)
  if ('env' in token && !(/^[A-Za-z_]\w*$/.test(token.env) && maskTokens(token.env) === token.env)) {
    throw new UserError('--key-env takes the name of a variable, and not the key itself: for that, use --key-stdin')
  }
  const [fault] = catalog.platforms.get(platform)?.settings.safeParse({ endpoint, token }).error?.issues ?? []
  if (fault)
    throw new UserError(endpoint ? `--endpoint: ${fault.message}` : `${platform} needs its URL: add --endpoint`)
}

async function keyToStore(
  session: Session,
  { keyEnv, keyStdin }: Options,
  variable: string,
  inEnvironment: boolean,
): Promise<Secret | undefined> {
  if (keyStdin) return new Secret((await readSecret(session, 'the key')).reveal().trim())
  if (keyEnv !== undefined || !session.canPrompt) return undefined
  if (inEnvironment && (await askYesNo(session, `Use the key in $${variable}?`, true))) return undefined
  const typed = await askHidden(session, `Paste the API key, or leave this empty to use $${variable} later`)
  return typed.trim() ? new Secret(typed.trim()) : undefined
}

async function antProjectToWatch(session: Session): Promise<string | undefined> {
  const folder = findAntProject(session.dir)
  if (folder === undefined || !session.canPrompt) return folder
  const question = `Found an \`ant apply\` project in ${printable(folder)}. Watch it where it lies?`
  return (await askYesNo(session, question, true)) ? folder : undefined
}

async function importAndScan(session: Session, created: string[]): Promise<void> {
  const workspace = await session.open('write')
  const { engine, dir, stack } = workspace
  if (stack !== undefined) throw new UserError('this project has a stack: run `driftwarden import --target NAME`')
  const imported: Imported[] = []
  for (const target of (await engine.declared.config()).targets.keys()) {
    session.out.progress(`Importing from ${target}`)
    const result = await importTarget(engine, { dir, target, bundle: session.flags.bundle })
    session.show(importedLines(result, target))
    imported.push(result)
  }
  session.out.progress('Scanning')
  const { findings, summary } = await scanNow(engine)
  const found = await standings(engine)
  await session.settle(workspace)
  session.report({
    data: { created, imported, findings, summary },
    lines: [
      '',
      ...paragraphs(findingsLines(findings), [
        ...verdictLines(found, 'First scan: no drift.', engine.clock.now()),
        'Next, commit these files. `driftwarden scan` looks again, and `driftwarden serve` keeps watch.',
      ]),
    ],
    exit: exitOfStandings(found),
  })
}

function nextStep({ reference, isSet }: NonNullable<Started['key']>, watchesAnt: boolean): string {
  const first = !isSet && 'env' in reference ? `export ${reference.env}, and ` : ''
  if (watchesAnt) return `Next, ${first}run \`driftwarden scan\`.`
  return `Next, ${first}run \`driftwarden init --import\` to declare what is live, or write declarations in declared/.`
}
