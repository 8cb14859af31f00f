import type { Define, Example } from './command.ts'

type Entry = [summary: string, load: () => Promise<{ define: Define; examples: Example[] }>]

/** By heading in the help. Only the command that is run is loaded. */
export const COMMANDS: Record<string, Record<string, Entry>> = {
  'Start:': {
    demo: ['Take a tour on stand-in platforms, with no account', () => import('./commands/demo.ts')],
    init: ['Start a project, and import what is live', () => import('./commands/init.ts')],
    validate: ['Check the files, offline', () => import('./commands/validate.ts')],
    doctor: ['Check each target, secret and alert', () => import('./commands/doctor.ts')],
  },
  'Compare and reconcile:': {
    plan: ['Show what apply would do; records and sends nothing', () => import('./commands/plan.ts')],
    apply: ['Show the plan, confirm, and carry it out', () => import('./commands/apply.ts')],
    scan: ['Compare, record, alert, deliver secrets, and heal what is auto', () => import('./commands/scan.ts')],
    import: ['Write declarations for what is live', () => import('./commands/import.ts')],
    accept: ['Take a live change into the file', () => import('./commands/accept.ts')],
    forget: ['Drop an orphan from the ledger, and leave it live', () => import('./commands/forget.ts')],
  },
  'Secrets:': {
    secret: ['Store a value, or list the secrets', () => import('./commands/secret.ts')],
    rotate: ['Rotate a secret and deliver it now', () => import('./commands/rotate.ts')],
    rollback: ["Go back to a secret's previous value", () => import('./commands/rollback.ts')],
    revoke: ['Revoke a leaked value, bar it for good, and replace it', () => import('./commands/revoke.ts')],
    check: ['Have Claude try an OAuth credential, which may refresh it', () => import('./commands/check.ts')],
  },
  'In an incident:': {
    investigate: [
      'Show what ran on an agent that someone changed, and what it could reach',
      () => import('./commands/investigate.ts'),
    ],
    quarantine: [
      "Pause an agent's deployments and interrupt its sessions, until released",
      () => import('./commands/quarantine.ts'),
    ],
    release: ['End a quarantine, and resume what it paused', () => import('./commands/release.ts')],
  },
  'Look:': {
    status: ['Show the open findings, as of the last scan', () => import('./commands/status.ts')],
    outputs: ['Show live ids and secret locations', () => import('./commands/outputs.ts')],
    history: ['Show what happened, and who did it', () => import('./commands/history.ts')],
    report: ['Write an audit report of rotations, drift, scans and actions', () => import('./commands/report.ts')],
    get: ["Read a platform's own data", () => import('./commands/get.ts')],
  },
  'Operate:': {
    silence: ["Mute a finding's alerts and exit code for a time", () => import('./commands/silence.ts')],
    pause: ['Stop unattended writes; scans go on', () => import('./commands/pause.ts')],
    resume: ['Restart unattended writes', () => import('./commands/resume.ts')],
    recover: ['Rebuild a damaged, lost or restored ledger from the evidence', () => import('./commands/recover.ts')],
    serve: ['Run the whole service and its dashboard in this process', () => import('./commands/serve.ts')],
    sandbox: ['Serve the stand-in platforms', () => import('./commands/sandbox.ts')],
  },
  'With a stack on AWS:': {
    push: ['Publish the bundles, or driftwarden.yaml', () => import('./commands/push.ts')],
    migrate: ['Copy the local ledger and secrets into a stack', () => import('./commands/migrate.ts')],
    redrive: ['Retry failed jobs and refused alerts', () => import('./commands/redrive.ts')],
  },
}
