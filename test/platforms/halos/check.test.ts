import fc from 'fast-check'
import { healthyStatus, type Status } from '../../../sandbox/halos/status.ts'
import { halos } from '../../../shared/platforms/halos/platform.ts'
import { describeKind, type Tamper } from '../kind-suite.ts'

const spec = {
  me: { roles: ['admin'] },
  capabilities: { kill_switch: true },
  releases: { healthy: true, min_converged_percent: 90 },
  experiments: { names: ['new-model'], status: 'running' },
  rollouts: { names: ['new-model'], none_halted: true },
  killswitch: { none_active: true },
  fleet: { rings: ['ring1-canary'], max_drift_percent: 5 },
}

function spoiling(route: keyof Status, changes: object): Tamper {
  return {
    path: route,
    type: 'unhealthy',
    tamper: ({ halos }) => Object.assign(halos.status[route], changes),
    mend: ({ halos }) => Object.assign(halos.status, healthyStatus()),
  }
}

describeKind({
  platform: halos,
  kind: 'halos.check',
  spec,
  tampers: [
    spoiling('me', { roles: ['viewer'] }),
    spoiling('capabilities', { killSwitch: false }),
    spoiling('releases', { rings: [] }),
    spoiling('experiments', { length: 0 }),
    spoiling('rollouts', { length: 0 }),
    spoiling('killswitch', { killed: [{ experiment: 'new-model', killed: true }] }),
    spoiling('fleet', { rings: [{ ring: 'ring1-canary', hosts: 2, percent: 100, driftHosts: 1 }] }),
  ],
  specs: fc.subarray(Object.entries(spec), { minLength: 1 }).map(Object.fromEntries),
  runs: 4,
})
