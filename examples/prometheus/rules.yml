# Alerts about Driftwarden itself, for when it cannot send its own. Replicas report the same gauges, so each rule takes
# them together. The scrape job must be called driftwarden, as in prometheus.yml.
groups:
  - name: driftwarden
    rules:
      # With no replica to scrape there is no scan age either, so no other rule would fire.
      - alert: DriftwardenDown
        expr: absent(up{job="driftwarden"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of Driftwarden gives its metrics.
          description: It has stopped, or cannot reach its bucket or its secret store. Look at its log.

      - alert: DriftwardenScansStopped
        expr: min by (target) (driftwarden_scan_age_seconds) > max by (target) (driftwarden_scan_stale_after_seconds)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No scan has read {{ $labels.target }} within its stale_after.
          description: Drift there goes unseen. Run `driftwarden status` for the reason.

      - alert: DriftwardenAlertsUndelivered
        expr: max by (destination) (driftwarden_undelivered_alerts + driftwarden_refused_alerts) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: Alerts are not reaching {{ $labels.destination }}.
          description: They are kept. Try `driftwarden doctor --test-alert`, and then `driftwarden redrive`.

      - alert: DriftwardenSevereFindings
        expr: sum by (target) (max by (target, type, severity) (driftwarden_findings{severity=~"high|critical"})) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: High or critical findings stay open{{ with $labels.target }} on {{ . }}{{ end }}.
          description: Run `driftwarden status` to see them.

      - alert: DriftwardenRotationFailing
        expr: max by (bundle, secret) (driftwarden_rotation_failures) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The secret {{ $labels.secret }} of {{ $labels.bundle }} cannot be rotated.
          description: Run `driftwarden history` for the issuer's reply.

      - alert: DriftwardenRotationOverdue
        expr: time() - max by (bundle, secret) (driftwarden_rotation_due_timestamp_seconds) > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The secret {{ $labels.secret }} of {{ $labels.bundle }} was due for rotation over an hour ago.
          description: Run `driftwarden status` for what holds it back.

      - alert: DriftwardenPlatformErrors
        expr: |
          sum by (target) (rate(driftwarden_platform_requests_total{status=~"none|429|5.."}[30m]))
            / sum by (target) (rate(driftwarden_platform_requests_total[30m])) > 0.2
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over a fifth of the requests to {{ $labels.target }} fail or are throttled.
          description: If they are throttled, set the target's requests_per_minute.
