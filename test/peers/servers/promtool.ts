import { spawnSync } from 'node:child_process'
import { program } from './process.ts'

const INSTALL = 'apt-get download prometheus && dpkg -x prometheus_*.deb pkg && mv pkg/usr/bin/promtool .peers/bin/'

/** Runs Prometheus's own checker. conda-forge's build leaves it out, so it comes from Debian's. */
export function promtool(args: string[], options: { input?: string; cwd?: string } = {}) {
  const { status, stdout, stderr } = spawnSync(program('promtool', INSTALL), args, { ...options, env: {} })
  return { status, output: `${stdout}${stderr}` }
}
