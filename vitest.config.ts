import { defineConfig } from 'vitest/config'

const common = { setupFiles: ['test/support/isolate.ts'], testTimeout: 60_000, hookTimeout: 120_000 }

export default defineConfig({
  test: {
    // The main process mostly waits, so it needs no core of its own.
    maxWorkers: '100%',
    projects: [
      {
        test: {
          ...common,
          name: 'unit',
          isolate: false,
          include: ['test/**/*.test.ts'],
          exclude: ['test/{aws,browser,package}/**'],
        },
      },
      { test: { ...common, name: 'aws', include: ['test/aws/**/*.test.ts'] } },
      { test: { ...common, name: 'browser', include: ['test/browser/**/*.test.ts'] } },
      { test: { ...common, name: 'package', include: ['test/package/**/*.test.ts'] } },
    ],
  },
})
