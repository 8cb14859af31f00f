kind: pistra.object
name: support-budget
spec:
  source: driftwarden
  collection: budgets
  body: { limit_usd: 500, window: 24h }
