kind: claude.agent
name: support
spec:
  model: { var: model }
  system: You answer questions from Acme's customers.
