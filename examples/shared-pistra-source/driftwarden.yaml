# Two objects in a Pistra source that someone else writes too. The rest of it, comments included, is left as it is.
# Before `apply`:
#   echo example-provider-key | driftwarden secret set openai
targets:
  gateway: { platform: pistra, endpoint: "http://127.0.0.1:8788", token: { env: SANDBOX_PISTRA_TOKEN } }
