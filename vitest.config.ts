import { defineConfig } from 'vitest/config'
import { BaseSequencer, type TestSpecification } from 'vitest/node'

const common = { setupFiles: ['test/support/isolate.ts'], testTimeout: 60_000, hookTimeout: 120_000 }

/** Vitest orders files by their size until it has timed them, and would leave these short ones to run alone at the end. */
const LONGEST = /(crash|no-outage|simulation)\.test\.ts$/

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (LONGEST.test(moduleId) ? 0 : 1)
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b))
  }
}

export default defineConfig({
  test: {
    // The main process mostly waits, so it needs no core of its own.
    maxWorkers: '100%',
    // Vitest shuffles files only if it is given no sequencer.
    sequence: process.argv.some((word) => word.startsWith('--sequence.')) ? {} : { sequencer: LongestFirst },
    // Keeps each file's transform from one run to the next, by its contents.
    experimental: { fsModuleCache: true },
    projects: [
      {
        test: {
          ...common,
          name: 'unit',
          // Files share their worker's modules and globals, so a test restores whatever it changes.
          isolate: false,
          include: ['test/**/*.test.ts'],
          exclude: ['test/{aws,browser,package,peers}/**'],
        },
      },
      { test: { ...common, name: 'aws', include: ['test/aws/**/*.test.ts'] } },
      { test: { ...common, name: 'browser', include: ['test/browser/**/*.test.ts'] } },
      { test: { ...common, name: 'package', include: ['test/package/**/*.test.ts'] } },
      { test: { ...common, name: 'peers', include: ['test/peers/**/*.test.ts'] } },
    ],
  },
})
