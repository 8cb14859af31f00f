# Standing assertions about a Halos fleet. Checks only read, so a `viewer` token is enough.
targets:
  fleet: { platform: halos, endpoint: "http://127.0.0.1:8788", token: { env: SANDBOX_HALOS_TOKEN } }
