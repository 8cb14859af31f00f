import { plural } from '../../shared/core/text.ts'
import { authorOf, describeExposure, type InvestigationReport } from '../../shared/usecases/queries/investigate.ts'
import { bold, cyan, dim, green, indent, type Line, paragraphs, red, yellow } from '../terminal/line.ts'
import { differenceLines } from './difference.ts'

const MAX_VERSIONS = 20
const MAX_SESSIONS = 50

export function investigationLines(found: InvestigationReport, full = false): Line[] {
  const { address, id, versions, sessions, secrets, unseen, complete, next } = found
  const latest = <T>(all: readonly T[], most: number, lines: (one: T) => Line[]): Line[] => {
    const hidden = full ? 0 : Math.max(0, all.length - most)
    return indent([
      ...(hidden > 0 ? [dim(`… ${hidden} earlier (see --full)`)] : []),
      ...all.slice(hidden).flatMap(lines),
    ])
  }
  return paragraphs(
    [[bold(address), dim(`  ${id}`)]],
    [bold('Versions'), ...latest(versions, MAX_VERSIONS, (version) => versionLines(version, full))],
    sessions.length > 0
      ? [bold(plural(sessions.length, 'exposed session')), ...latest(sessions, MAX_SESSIONS, sessionLines)]
      : [
          complete
            ? green('No session was exposed.')
            : yellow('No exposed session was found, but not all could be checked.'),
        ],
    secrets.length > 0 ? [bold('Secrets that they could reach'), ...indent(secrets.map(red))] : [],
    [bold('What this could not see'), ...indent(unseen.map((note) => `- ${note}`))],
    [bold('Next'), ...indent(next.flatMap(({ command, why }) => [dim(`# ${why}`), command]))],
  )
}

/** What we wrote ourselves is named by its paths alone. */
function versionLines(one: InvestigationReport['versions'][number], full: boolean): Line[] {
  const { version, at, ours, widened, changes } = one
  const paint = ours ? green : ours === null ? yellow : red
  const heading = [
    `${version}  `,
    dim(`${shortTime(at)}  `),
    paint(authorOf(one)),
    widened && !ours ? red(', widened access') : '',
  ]
  if (ours && !full)
    return [[...heading, dim(changes.length > 0 ? `  ${changes.map(({ path }) => path).join(', ')}` : '')]]
  const differences = changes.flatMap((change): Line[] => [
    [cyan(change.path), dim('  (- before, + after)')],
    ...indent(differenceLines(change, full)),
  ])
  return [heading, ...indent(differences, 3)]
}

function sessionLines(session: InvestigationReport['sessions'][number]): Line[] {
  const { id, at, status, running, vaults, repositories } = session
  return [
    [`${id}  `, dim(`${shortTime(at)}  `), running ? red(status) : status, `  ${describeExposure(session)}`],
    ...indent([...vaults, ...repositories].map((held) => `held ${held}`)),
  ]
}

function shortTime(time: string): string {
  return time.replace(/\.\d+Z$/, 'Z')
}
