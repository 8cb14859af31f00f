import { expect, test } from 'vitest'
import { play } from './play.ts'
import { written } from './written.ts'

// Each breaks a promise once the named safeguard is taken out of the engine. All but two are random sequences, shrunk:
// those for `contradicts` and `mergePage` were written by hand.

const bearer = { resources: ['team', 'bearer'] }

test.each([
  [
    'isStopByHand: a deployment that on-call paused is not resumed',
    written({ resources: ['helper', 'box', 'nightly'] }, 'apply', 'stop'),
  ],
  [
    'foreignVersion: an agent is not moved onto an uploaded version of a skill',
    written({ resources: ['guide', 'reader'] }, 'apply', 'upload'),
  ],
  [
    'declaredElsewhere: a store that the other target declares is not deleted',
    written(
      { resources: ['helper', 'notes', 'box', 'team', 'bearer'], prune: 'delete', twin: true },
      'apply',
      'handOver',
    ),
  ],
  [
    'policyOfOrphan: nothing is pruned once the config says observe',
    written(
      { resources: ['team', 'grant'], prune: true },
      'apply',
      { action: 'undeclare', choice: 1 },
      { action: 'changePolicy', choice: 1 },
      'apply',
    ),
  ],
  ['believed: rotation goes on after a run that was 400 days fast', written(bearer, 'skew')],
  ['findExposures: a pasted value is not quoted', written(bearer, 'apply', 'paste')],
  [
    'answerRequests: a reconcile that cannot be done says so',
    written({ resources: ['helper'] }, 'apply', 'archive', 'requestReconcile'),
  ],
  ['findLeftBehind: a token is tracked after a mistyped moved_from', written(bearer, 'apply', 'abandonSecret')],
  [
    'unknownVersions: a token that a restored bucket lacks does not stay live',
    written({ ...bearer, source: 'halos' }, 'rotate', { action: 'restore', choice: 30 }),
  ],
  [
    'contradicts: no revoked value is sent once the bucket and the store are restored',
    written(bearer, 'apply', 'rotate', { action: 'wait', choice: 2 }, { action: 'restore', choice: 20 }),
  ],
  [
    'keepTargets: the pause on a target outlasts the lifting of another',
    written(
      { resources: ['team', 'variable', 'sealed'] },
      { action: 'pause', choice: 1 },
      { action: 'resume', choice: 2 },
      'schedule',
    ),
  ],
  [
    'mergePage: a refresh token that was spent before a migration is not sent after it',
    written(
      { resources: ['team', 'grant'], recreate: true },
      'apply',
      'undeclare',
      { action: 'apply', choice: 4 },
      'migrate',
      'redeclare',
    ),
  ],
])('%s', async (_name, scenario) => {
  const { violation, tally } = await play(scenario)
  expect(violation).toBeUndefined()
  for (const { action } of scenario.steps) expect([...tally.keys()]).toContain(`step: ${action}`)
})
