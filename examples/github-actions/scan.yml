# Copy this to .github/workflows/ in the repository that holds driftwarden.yaml, which must have a `state:`.
# Each run scans, heals, rotates and alerts. It fails while drift remains, and its log shows that drift.
name: Driftwarden scan
on:
  schedule:
    # GitHub delays or drops scheduled runs when it is busy, most of all on the hour.
    - cron: "7,22,37,52 * * * *"
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

concurrency: driftwarden-scan

jobs:
  scan:
    # A run by hand on another branch would heal towards that branch's files.
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    timeout-minutes: 14
    steps:
      - uses: actions/checkout@v4
        with: { path: project }
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.DRIFTWARDEN_REPOSITORY }}
          # A commit, since this code is given your keys.
          ref: ${{ vars.DRIFTWARDEN_COMMIT }}
          path: driftwarden
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: npm ci && npm link
        working-directory: driftwarden

      # The role's policy is in docs/self-hosting.md.
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          aws-region: eu-west-1
          role-to-assume: arn:aws:iam::123456789012:role/driftwarden-scan

      - run: driftwarden -C project scan
