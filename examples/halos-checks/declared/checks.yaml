kind: halos.check
name: nothing-is-stopped
spec:
  capabilities: { kill_switch: true }
  killswitch: { none_active: true }
  rollouts: { none_halted: true }
---
kind: halos.check
name: canary-has-converged
spec:
  releases: { rings: [ring1-canary], healthy: true, min_converged_percent: 90 }
  fleet: { rings: [ring1-canary], max_drift_percent: 5 }
