import { expect, test } from 'vitest'
import { play } from './play.ts'
import { written } from './written.ts'

// Each is a random sequence that broke a promise, shrunk. Where one fault is enough, it is aimed at its call.

const SEALING = 'PUT /admin/v1/secrets/sealed'
const grant = { resources: ['team', 'grant'], recreate: true }
const chunked = { resources: ['team', 'variable', 'sealed'], chunksFrom: 0, shortScans: true }
const interruptedApply = {
  action: 'apply',
  choice: 54,
  faults: ['lose', 'message', 'freeze', 'throttle'],
  until: 'fault',
  seed: 2058,
}
const undeclareAndRestore = [
  { action: 'undeclare', choice: 17, faults: ['throttle', 'late', 'freeze', 'lose'], until: 45, seed: 6241 },
  { action: 'undeclare', choice: 56, until: 15 },
  { action: 'restore', choice: 7, until: 39, seed: 8953 },
  { action: 'store', choice: 15 },
]

test.each([
  [
    'a revocation request that is taken up twice leaves the replacement alone',
    written(
      { resources: ['team', 'variable'], source: 'oauth2' },
      'apply',
      { action: 'request', choice: 1, aim: { fault: 'crash', at: 'stage internal/fingerprint-key' } },
      'rotate',
    ),
  ],
  [
    'a sealed value whose create was never recorded is still sent each new value',
    written(
      { resources: ['sealed'], mode: 'manual' },
      { action: 'apply', aim: { fault: 'crash', at: SEALING } },
      'rotate',
    ),
  ],
  [
    'a delivery that arrives late does not overwrite a newer one',
    written({ resources: ['sealed'] }, 'apply', { action: 'rotate', aim: { fault: 'late', at: SEALING } }, 'rotate'),
  ],
  [
    'a refresh token is not sent again to a credential that was undeclared, archived and declared again',
    written(grant, 'apply', 'undeclare', 'archive', 'redeclare'),
  ],
  [
    'a refresh token is not sent again to a credential that was pruned and declared again',
    written(grant, 'apply', 'undeclare', { action: 'apply', choice: 4 }, 'redeclare'),
  ],
  [
    'one apply makes anew what a crashed apply was about to',
    written({ resources: ['helper'] }, 'apply', 'archive', {
      action: 'apply',
      choice: 5,
      aim: { fault: 'crash', at: 'put ledger/targets/prod.json' },
    }),
  ],
  [
    'a stale read does not lose a resource that was only just recovered from its intent',
    written(
      { resources: ['helper', 'box', 'nightly'], source: 'supplied' },
      { action: 'schedule', faults: ['fail'], until: 'fault', seed: 3159 },
      { action: 'set', faults: ['throttle'], seed: 6635 },
      { action: 'undeclare', faults: ['stale'], seed: 1891 },
    ),
  ],
  [
    'a worker that froze while renewing its lease creates nothing once another has taken over',
    written({ ...grant, source: 'supplied' }, { action: 'apply', faults: ['freeze', 'message'], seed: 7120 }),
  ],
  [
    'a run that stands still after reading its lists keeps the intent of a create that landed late',
    written(
      { resources: ['helper', 'notes', 'box', 'team', 'bearer'], source: 'random' },
      { action: 'apply', faults: ['late'], until: 77, seed: 6224 },
      { action: 'wait', choice: 35, until: 0, seed: 1713 },
    ),
  ],
  [
    'a value is not revoked under a consumer that a stale read denied',
    written(
      { resources: ['team', 'variable', 'sealed'], source: 'oauth2' },
      { action: 'apply', seed: 8008 },
      { action: 'set', until: 17, seed: 902 },
      { action: 'apply', faults: ['crash', 'stale'], seed: 714 },
    ),
  ],
  [
    'a removal that arrives late does not take what the next run has put in its vault',
    written(
      { resources: ['team', 'bearer'], prune: 'delete' },
      'apply',
      { action: 'undeclare', choice: 1 },
      'apply',
      'undeclare',
      { action: 'apply', aim: { fault: 'late', at: 'DELETE /v1/vaults/' } },
      'redeclare',
    ),
  ],
  [
    'a finding whose opening was sent and not recorded is resolved, though a silence came between',
    written(
      { resources: ['helper'], mode: 'manual' },
      { action: 'schedule', aim: { fault: 'crash', at: 'POST /sink/ops' } },
      'silence',
      'apply',
    ),
  ],
  [
    'what was made anew is not made once more from a page that was restored from before that',
    written({ resources: ['helper'], recreate: true }, 'apply', 'archive', { action: 'restore', choice: 9 }),
  ],
  [
    'a pasted value is still masked once its bundle has been renamed',
    written({ resources: ['team', 'bearer'], mode: 'manual' }, 'apply', 'paste', {
      action: 'abandonSecret',
      choice: 1,
    }),
  ],
  [
    'a token of a bundle that was renamed is not pruned while a declared consumer holds it',
    written({ resources: ['sealed'], source: 'halos' }, 'apply', 'abandonSecret', {
      action: 'abandonSecret',
      choice: 1,
    }),
  ],
  [
    'a credential that is only matched by name is not shown as in sync once its secret has a new value',
    written(
      { resources: ['team', 'bearer', 'variable'], source: 'random' },
      { action: 'apply', choice: 36 },
      { action: 'restore', choice: 32, seed: 8042 },
    ),
  ],
  [
    'a token that lands just after it was searched for is revoked, though the run then stands still for a day',
    written(
      { resources: ['team', 'bearer', 'variable'], source: 'halos' },
      'schedule',
      { action: 'rotate', aim: { fault: 'late', at: 'POST /api/v1/service-tokens' }, until: 'fault' },
      { action: 'rotate', until: 4, seed: 4725 },
      { action: 'wait', choice: 5 },
    ),
  ],
  [
    'a consumer is not shown as in sync while the record of its secret is in dispute',
    written({ resources: ['team', 'variable', 'sealed'] }, 'apply', 'rotate', 'renameSecret', 'revoke', {
      action: 'restore',
      choice: 30,
    }),
  ],
  [
    'a sealed value that was never sent is not shown as in sync once recover has bound it',
    written(
      { resources: ['sealed', 'route'], mode: 'manual' },
      { action: 'restore', choice: 40 },
      { action: 'damage', choice: 2 },
    ),
  ],
  [
    'a scan does not confirm a page from before the restore that preceded it',
    written(
      { resources: ['team', 'variable', 'sealed'], source: 'random' },
      { action: 'apply', choice: 10, until: 69 },
      { action: 'rotate', faults: ['crash', 'throttle'], until: 77, seed: 5810 },
      { action: 'undeclare', choice: 23 },
      { action: 'rotate', until: 0 },
      { action: 'restore', choice: 14 },
      { action: 'restore', choice: 9, until: 25 },
    ),
  ],
  [
    "recover issues a value where the store's fails verification",
    written({ resources: ['team', 'bearer'], source: 'oauth2', verify: true }, 'apply', 'rotate', 'store', {
      action: 'restore',
      choice: 54,
    }),
  ],
  [
    'a value is not revoked under a resource that was undeclared while its create had no reply',
    written(
      { resources: ['helper', 'box', 'nightly'] },
      { action: 'apply', aim: { fault: 'late', at: 'POST /v1/deployments' }, until: 'fault' },
      { action: 'undeclare', choice: 2 },
      'rotate',
    ),
  ],
  [
    'a value is not revoked under a sealed one that a restored page has lost',
    written(
      { resources: ['sealed', 'route'], source: 'oauth2', window: true },
      { action: 'schedule', faults: ['concurrent', 'throttle', 'crash', 'fail'], until: 'fault', seed: 143 },
      { action: 'restore', choice: 42, faults: ['concurrent', 'freeze', 'lose', 'late'], seed: 8041 },
      { action: 'wait', choice: 2 },
    ),
  ],
  [
    'a run that fails to reach sessions which another has just served leaves no finding',
    written(
      { resources: ['helper', 'box', 'nightly'], source: 'random' },
      { action: 'apply', choice: 58 },
      { action: 'skew', choice: 58 },
      { action: 'rotate', faults: ['message', 'throttle', 'freeze'], seed: 4430 },
      { action: 'schedule', seed: 5377 },
      { action: 'startSessions', choice: 46, seed: 4680 },
      { action: 'store', choice: 13, faults: ['fail', 'throttle', 'concurrent', 'freeze'], seed: 9270 },
    ),
  ],
  [
    'a token that was undeclared halfway through its rename is not pruned under a declared consumer',
    written(
      { resources: ['helper', 'box', 'nightly'], source: 'halos', verify: true },
      { action: 'apply', choice: 25 },
      { action: 'quarantine', choice: 42 },
      { action: 'changePolicy', choice: 33 },
      { action: 'renameSecret', choice: 56, faults: ['fail', 'throttle', 'stale'], seed: 8573 },
      'abandonSecret',
    ),
  ],
  [
    'recover does not take a value for the latest because a rename has just stored it again',
    written(
      { resources: ['helper', 'notes', 'box', 'team', 'bearer'], bundles: 2 },
      { action: 'restore', choice: 41, faults: ['late', 'crash', 'message'] },
      { action: 'rotate', faults: ['crash', 'throttle'], seed: 2362 },
      'set',
      'renameSecret',
      'bump',
      { action: 'restore', choice: 26 },
    ),
  ],
  [
    'recover waits out the overlap where no consumer is on record',
    written(
      { resources: ['team', 'variable', 'sealed'], chunksFrom: 3 },
      { action: 'apply', choice: 40, seed: 3511 },
      { action: 'rename', faults: ['crash', 'stale'], seed: 9196 },
      { action: 'wait', choice: 11, faults: ['message', 'fail', 'crash'], seed: 6389 },
      { action: 'wait', choice: 7 },
      { action: 'damage', choice: 8, faults: ['freeze', 'message', 'stale', 'concurrent'] },
      { action: 'recover', choice: 22 },
      { action: 'restore', choice: 8 },
    ),
  ],
  [
    'a slow clock that follows a fast one cuts no overlap short',
    written(
      { resources: ['helper', 'notes', 'box', 'team', 'bearer'], chunksFrom: 0 },
      { action: 'apply', choice: 15 },
      { action: 'skew', choice: 41 },
      { action: 'skew', choice: 8 },
      { action: 'schedule', choice: 51 },
    ),
  ],
  [
    'a rename that has lost its lease puts no old value back',
    written(
      { resources: ['team', 'bearer', 'variable'], source: 'random', chunksFrom: 2 },
      { action: 'schedule', choice: 47 },
      { action: 'request', choice: 9, faults: ['fail', 'crash'], seed: 822 },
      { action: 'renameSecret', choice: 20, until: 11, seed: 3629 },
      { action: 'rollback', choice: 47, faults: ['freeze'], seed: 2777 },
    ),
  ],
  [
    'what is only matched by name is not in sync while its secret is disputed',
    written(
      { resources: ['team', 'variable', 'sealed'], shortScans: true },
      { action: 'apply', choice: 55, faults: ['late', 'concurrent', 'throttle', 'freeze'], until: 0 },
      { action: 'restore', choice: 18, seed: 2357 },
      { action: 'set', choice: 31 },
      { action: 'revoke', choice: 53 },
      { action: 'wait', choice: 55 },
    ),
  ],
  [
    'recover says that it knows no expiry, where the only value on record was given up',
    written(
      { resources: ['team', 'bearer', 'variable'], source: 'oauth2', chunksFrom: 2, shortScans: true },
      { action: 'apply', choice: 28, faults: ['message', 'fail'], seed: 812 },
      { action: 'revoke', choice: 8 },
      { action: 'apply', choice: 56 },
      { action: 'set', choice: 38 },
      { action: 'request', choice: 14 },
      { action: 'restore', choice: 42 },
      { action: 'wait', choice: 40 },
    ),
  ],
  [
    'a value that an orphan holds is not revoked, though its record was rebuilt from nothing',
    written(chunked, ...undeclareAndRestore),
  ],
  [
    'a refresh token is not sent again where its create was unclear and its record is lost',
    written(
      { resources: ['team', 'grant'], shortScans: true },
      { action: 'apply', choice: 43, until: 63 },
      { action: 'restore', choice: 19 },
      { action: 'restore', choice: 33 },
    ),
  ],
  [
    'a value that a restored page has as pending is not revoked while a consumer holds it',
    written(chunked, interruptedApply, ...undeclareAndRestore),
  ],
  [
    'nor is it revoked under an orphan, once its generation has been counted again',
    written(chunked, interruptedApply, ...undeclareAndRestore, { action: 'set', choice: 35 }),
  ],
  [
    'an alert that went out before its sessions were counted is the same when it is sent again',
    written(
      { resources: ['helper', 'notes', 'box', 'team', 'bearer'], mode: 'mixed', shortScans: true },
      { action: 'schedule', choice: 57, seed: 6274 },
      { action: 'paste', choice: 16, faults: ['fail', 'message'], until: 8, seed: 9854 },
      { action: 'rename', choice: 1, until: 64, seed: 568 },
      { action: 'edit', faults: ['crash'], seed: 1283 },
    ),
  ],
])('%s', async (_name, scenario) => {
  const { violation, tally } = await play(scenario)
  expect(violation).toBeUndefined()
  expect(tally.get('aimed fault') ?? 0).toBe(scenario.steps.filter(({ aim }) => aim).length)
})
