rule_files: [rules.yml]

scrape_configs:
  - job_name: driftwarden
    scrape_interval: 1m
    # The value of http.read_token.
    authorization: { credentials_file: read-token }
    # Scrape each replica, and not a load balancer: each counts its own requests.
    dns_sd_configs:
      - { names: [driftwarden], type: A, port: 8787 }
