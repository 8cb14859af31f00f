# Two replicas on one bucket. Copy this beside a driftwarden.yaml that has `state:` and `http.read_token`, and put a proxy
# with TLS on the same network, in front of driftwarden:8787.
services:
  driftwarden:
    image: driftwarden
    deploy: { replicas: 2 }
    restart: unless-stopped
    read_only: true
    volumes: [".:/project:ro"]
    expose: ["8787"]
    # A stop waits for the requests in flight. The default of 10s would kill it first.
    stop_grace_period: 60s
    # Taken from your shell. Add each variable that driftwarden.yaml names with { env }.
    environment:
      - AWS_REGION
      - AWS_ACCESS_KEY_ID
      - AWS_SECRET_ACCESS_KEY
      - AWS_ENDPOINT_URL_S3
      - VAULT_SECRET_ID
