import { isIP } from 'node:net'
import { InvalidArgumentError, Option } from 'commander'
import { DAY, MINUTE, roughly, SECOND } from '../../shared/core/duration.ts'
import { UserError } from '../../shared/core/errors.ts'
import { LOOPBACK, startService } from '../../shared/wiring/local/serve.ts'
import type { Define, Example } from '../command.ts'
import { explainPort, milliseconds, portOption } from '../options.ts'
import { cyan } from '../terminal/line.ts'

export const examples: Example[] = [
  ['driftwarden serve', 'Scan, heal, rotate and alert until Ctrl-C'],
  ['driftwarden serve --port 9000 --interval 30s --verbose', 'Scan more often, and log each step'],
  ['driftwarden serve --host 0.0.0.0', 'Listen on every address, as in a container'],
]

interface Options {
  host: string
  port: number
  interval: number
}

export const define: Define = (command, session) => {
  command
    .addOption(
      new Option('--host <address>', 'the address to listen on; any other needs tokens or sign-in')
        .argParser(ipAddress)
        .default(LOOPBACK, LOOPBACK),
    )
    .addOption(portOption(8787))
    .addOption(
      new Option('--interval <duration>', 'the time between scans').argParser(interval).default(5 * MINUTE, '5m'),
    )
    .action(async ({ host, port, interval }: Options) => {
      session.refuseBundle('the service looks after every bundle')
      const { dir, stack } = await session.place()
      if (stack !== undefined) {
        throw new UserError(`the stack ${stack} is this project's service: use its dashboard, at its output HttpApiUrl`)
      }
      const { log, env } = await session.caller('warn')
      const service = await startService({ dir, host, port, intervalMs: interval, log, env }).catch(explainPort(port))
      const { url, signInUrl } = service
      session.report({
        data: { url, signInUrl },
        lines: [
          `Serving on ${url}, with a scan every ${roughly(interval)}.`,
          ...(signInUrl ? [['Sign in: ', cyan(signInUrl)]] : []),
        ],
      })
      await session.untilStopped()
      await service.stop()
    })
}

function ipAddress(text: string): string {
  const address = text === 'localhost' ? LOOPBACK : text.replace(/^\[(.*)\]$/, '$1')
  if (isIP(address)) return address
  throw new InvalidArgumentError('Give an IP address with no port, such as 0.0.0.0 for every address of this machine.')
}

function interval(text: string): number {
  const length = milliseconds(text)
  if (length >= SECOND && length <= DAY) return length
  throw new InvalidArgumentError('Give a duration from 1s to 1d.')
}
