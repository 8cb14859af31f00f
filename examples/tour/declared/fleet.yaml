kind: halos.token
name: dashboard
spec:
  role: viewer
  ttl: 720h
  overlap: 0s # nothing outside this project holds it, so an old token can go at once
