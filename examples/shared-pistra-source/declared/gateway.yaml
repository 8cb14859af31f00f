kind: pistra.secret
name: OPENAI_API_KEY
spec: { value: { secret: openai } }
---
# `pistra.object` owns one element. `pistra.source` would own the whole document.
kind: pistra.object
name: openai-key
spec: { source: platform, collection: credentials, body: { api_key: "${secret:OPENAI_API_KEY}" } }
---
kind: pistra.object
name: openai
spec: { source: platform, collection: providers, body: { preset: openai, credential: openai-key } }
