import { execFile } from 'node:child_process'
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { build } from 'esbuild'
import { Platform } from './platform.ts'
import { Project, type Run } from './project.ts'
import { LATENCY_MS } from './terms.ts'
import { teams, type Workload } from './workload.ts'

const BUILD_SCRIPT = join(import.meta.dirname, '../../scripts/build.ts')

/** A build of the program, and the projects that the measures run it on, all in one temporary folder. */
export class Bench {
  readonly dist: string
  readonly #root: string
  readonly #platforms: Platform[] = []
  #large: Promise<Project> | undefined
  #huge: Promise<{ project: Project; apply: Run }> | undefined

  private constructor(root: string) {
    this.#root = root
    this.dist = join(root, 'dist')
  }

  static async build(): Promise<Bench> {
    const root = await mkdtemp(join(tmpdir(), 'driftwarden-bench-'))
    const bench = new Bench(root)
    await writeFile(join(root, 'package.json'), '{ "type": "module" }')
    await promisify(execFile)(process.execPath, [...process.execArgv, BUILD_SCRIPT, bench.dist])
    await build({
      entryPoints: [join(import.meta.dirname, 'invocation.ts')],
      outdir: root,
      ...{ bundle: true, splitting: true, platform: 'node', format: 'esm', mainFields: ['module', 'main'] },
      banner: {
        js: "import { createRequire as requireAt } from 'node:module'; const require = requireAt(import.meta.url);",
      },
      logLevel: 'error',
    })
    return bench
  }

  /** Declared and not yet applied, on an empty platform of its own. */
  async declared(workload: Workload, latencyMs = LATENCY_MS): Promise<Project> {
    const platform = await Platform.start()
    this.#platforms.push(platform)
    await platform.ask('setLatency', latencyMs)
    const dir = await mkdtemp(join(this.#root, 'project-'))
    const project = new Project(
      dir,
      workload,
      platform,
      join(this.dist, 'cli/main.js'),
      join(this.#root, 'invocation.js'),
    )
    await project.write()
    return project
  }

  /** The latency starts once it has been applied. */
  async applied(workload: Workload): Promise<Project> {
    const project = await this.declared(workload, 0)
    await project.firstApply()
    await project.platform.ask('setLatency', LATENCY_MS)
    return project
  }

  /** 10,000 resources, shared between measures. Each leaves it free of drift. */
  large(): Promise<Project> {
    this.#large ??= this.applied(teams(10_000))
    return this.#large
  }

  /** The same with 100,000, and the run that applied them. */
  huge(): Promise<{ project: Project; apply: Run }> {
    this.#huge ??= this.declared(teams(100_000), 0).then(async (project) => {
      const apply = await project.firstApply()
      await project.platform.ask('setLatency', LATENCY_MS)
      return { project, apply }
    })
    return this.#huge
  }

  async close(): Promise<void> {
    for (const platform of this.#platforms) platform.stop()
    await rm(this.#root, { recursive: true, force: true })
  }
}
