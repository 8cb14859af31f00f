// Builds the command line on `npm ci`, on `npm pack` and on an install from git. It is plain JavaScript because a
// global install from git runs it with no dependencies in place.
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs'
import { basename, join } from 'node:path'

const { npm_config_global: global, npm_config_global_prefix: prefix, npm_execpath: npm } = process.env
const node = (...args) => execFileSync(process.execPath, args, { stdio: ['ignore', process.stderr, process.stderr] })

if (!existsSync('node_modules/esbuild')) node(npm, 'ci', '--global=false', '--include=dev', '--ignore-scripts')
node('--import', 'tsx', 'scripts/build.ts', '--only-cli')

// In a global install from git, npm links the package to this temporary clone, and then deletes the clone.
if (global === 'true' && basename(process.cwd()).startsWith('git-clone')) {
  const installed = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', 'driftwarden')
  if (existsSync(installed) && realpathSync(installed) === process.cwd()) {
    unlinkSync(installed)
    mkdirSync(installed)
  }
}
