import { defineConfig } from 'vitest/config'

const common = { setupFiles: ['test/support/isolate.ts'], testTimeout: 60_000, hookTimeout: 120_000 }

export default defineConfig({
  test: {
    projects: [
      {
        test: { ...common, name: 'unit', include: ['test/**/*.test.ts'], exclude: ['test/{aws,browser,package}/**'] },
      },
      { test: { ...common, name: 'aws', include: ['test/aws/**/*.test.ts'] } },
      { test: { ...common, name: 'browser', include: ['test/browser/**/*.test.ts'] } },
      { test: { ...common, name: 'package', include: ['test/package/**/*.test.ts'] } },
    ],
  },
})
