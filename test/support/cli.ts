import { spawn } from 'node:child_process'
import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { PassThrough } from 'node:stream'
import { build } from 'esbuild'
import { afterAll, beforeAll, onTestFinished, vi } from 'vitest'
import { run } from '../../cli/program.ts'

const ROOT = join(import.meta.dirname, '../..')

export interface RunOptions {
  /** The whole environment. */
  env?: Record<string, string | undefined>
  input?: string | Uint8Array
  cwd?: string
}

export interface Ended {
  /** Null if a signal ended it. */
  code: number | null
  stdout: string
  stderr: string
}

/** Runs a command line in this process. At a `terminal`, stdin stays open to be typed on. */
export function startCli(argv: string[], options: RunOptions & { terminal?: boolean } = {}) {
  const { env = {}, input, cwd = tmpdir(), terminal = false } = options
  const stream = () => Object.assign(new PassThrough(), { isTTY: terminal, columns: 120, setRawMode() {} })
  const [stdin, stdout, stderr] = [stream(), stream(), stream()]
  const output = collect(stdout, stderr)
  if (!terminal) stdin.end(input)
  const stop = new AbortController()
  const host = { stdin, stdout, stderr, env, cwd, signal: stop.signal, startedAt: new Date() }
  const ended = run(argv, host).then((code): Ended => ({ code, ...output.text }))
  onTestFinished(async () => {
    stop.abort()
    await ended
  })
  return { ...output, ended, type: (keys: string) => stdin.write(keys), interrupt: () => stop.abort() }
}

export function runCli(argv: string[], options?: RunOptions): Promise<Ended> {
  return startCli(argv, options).ended
}

/** Bundles the command line once for the file or suite that calls this, and starts it as a process of its own. */
export function useCliProcess() {
  let home = ''
  beforeAll(async () => {
    home = await mkdtemp(join(tmpdir(), 'driftwarden-cli-'))
    await mkdir(join(home, 'dist'))
    await writeFile(join(home, 'package.json'), '{"type":"module"}')
    await symlink(join(ROOT, 'examples'), join(home, 'examples'), 'junction')
    await symlink(join(ROOT, 'node_modules'), join(home, 'node_modules'), 'junction')
    await build({
      entryPoints: [join(ROOT, 'cli/main.ts')],
      outdir: join(home, 'dist/cli'),
      bundle: true,
      splitting: true,
      platform: 'node',
      format: 'esm',
      mainFields: ['module', 'main'],
      // Most of the bundling time, and only a run with a stack loads it.
      external: ['@aws-sdk/*'],
      banner: {
        js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
      },
    })
  })
  afterAll(() => rm(home, { recursive: true, force: true }))

  function start(argv: string[], { env = {}, input, cwd = home }: RunOptions = {}) {
    const child = spawn(process.execPath, [join(home, 'dist/cli/main.js'), ...argv], {
      cwd,
      env: { AWS_EC2_METADATA_DISABLED: 'true', ...env },
    })
    const output = collect(child.stdout, child.stderr)
    child.stdin.on('error', () => {}).end(input)
    const ended = new Promise<Ended>((resolve) => child.on('close', (code) => resolve({ code, ...output.text })))
    onTestFinished(async () => {
      child.kill('SIGKILL')
      await ended
    })
    return { ...output, ended, child }
  }
  return { start, run: (argv: string[], options?: RunOptions) => start(argv, options).ended }
}

function collect(stdout: NodeJS.ReadableStream, stderr: NodeJS.ReadableStream) {
  const text = { stdout: '', stderr: '' }
  for (const [name, stream] of Object.entries({ stdout, stderr })) {
    stream.setEncoding('utf8').on('data', (chunk) => {
      text[name] += chunk
    })
  }
  /** Waits until either stream shows this. */
  const shows = (pattern: RegExp) =>
    vi.waitFor(
      () => {
        const match = pattern.exec(text.stdout) ?? pattern.exec(text.stderr)
        if (!match) throw new Error(`${pattern} has not been shown:\n${text.stdout}\n${text.stderr}`)
        return match
      },
      { timeout: 45_000, interval: 10 },
    )
  return { text, shows }
}
