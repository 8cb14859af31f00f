import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'

// A role that trusts one form refuses the other, so a manual with only one fails some of its readers.
it("gives both forms of GitHub's OIDC subject", () => {
  const manual = readFileSync('docs/deployment.md', 'utf8')
  expect(manual).toContain('repo:ORG/REPO')
  expect(manual).toContain('repo:ORG@OWNER_ID/REPO@REPO_ID')
})
