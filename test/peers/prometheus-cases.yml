# For `promtool test rules`. Each case asks which alerts fire, just before one should and just after.
rule_files: [../../examples/prometheus/rules.yml]
evaluation_interval: 1m

tests:
  - name: scans stop on one target, and another has never been read
    interval: 1m
    input_series:
      - { series: 'up{job="driftwarden",instance="a"}', values: 1x90 }
      - { series: 'driftwarden_scan_age_seconds{target="prod",instance="a"}', values: 0+60x90 }
      - { series: 'driftwarden_scan_age_seconds{target="prod",instance="b"}', values: 0+60x90 }
      - { series: 'driftwarden_scan_age_seconds{target="fleet",instance="a"}', values: 120x90 }
      - { series: 'driftwarden_scan_age_seconds{target="new",instance="a"}', values: Inf+0x90 }
      - { series: 'driftwarden_scan_stale_after_seconds{target="prod",instance="a"}', values: 3600x90 }
      - { series: 'driftwarden_scan_stale_after_seconds{target="fleet",instance="a"}', values: 3600x90 }
      - { series: 'driftwarden_scan_stale_after_seconds{target="new",instance="a"}', values: 3600x90 }
    promql_expr_test:
      - expr: &firing count by (alertname, target) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - { labels: '{alertname="DriftwardenScansStopped",target="new"}', value: 1 }
      - expr: *firing
        eval_time: 66m
        exp_samples:
          - { labels: '{alertname="DriftwardenScansStopped",target="new"}', value: 1 }
          - { labels: '{alertname="DriftwardenScansStopped",target="prod"}', value: 1 }

  - name: one replica goes, and later the other
    interval: 1m
    input_series:
      - { series: 'up{job="driftwarden",instance="a"}', values: 0x30 }
      - { series: 'up{job="driftwarden",instance="b"}', values: 1x19 0x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 24m, exp_samples: [] }
      - { expr: *firing, eval_time: 25m, exp_samples: [{ labels: '{alertname="DriftwardenDown"}', value: 1 }] }

  - name: all is well for 70 minutes, and then nothing is
    interval: 1m
    input_series:
      - { series: 'up{job="driftwarden"}', values: 1x130 }
      - { series: 'driftwarden_undelivered_alerts{destination="ops"}', values: 0x69 2x60 }
      - { series: 'driftwarden_refused_alerts{destination="ops"}', values: 0x130 }
      - { series: 'driftwarden_findings{target="prod",type="changed",severity="low"}', values: 3x130 }
      - { series: 'driftwarden_findings{target="prod",type="changed",severity="high"}', values: 0x69 1x60 }
      - { series: 'driftwarden_rotation_failures{bundle="default",secret="key"}', values: 0x69 1x60 }
      - { series: 'driftwarden_rotation_due_timestamp_seconds{bundle="default",secret="key"}', values: 600x130 }
      - { series: 'driftwarden_platform_requests_total{target="prod",status="200"}', values: 0+10x130 }
      - { series: 'driftwarden_platform_requests_total{target="prod",status="503"}', values: 0x69 0+10x60 }
    promql_expr_test:
      - { expr: *firing, eval_time: 69m, exp_samples: [] }
      - expr: *firing
        eval_time: 120m
        exp_samples:
          - { labels: '{alertname="DriftwardenAlertsUndelivered"}', value: 1 }
          - { labels: '{alertname="DriftwardenSevereFindings",target="prod"}', value: 1 }
          - { labels: '{alertname="DriftwardenRotationFailing"}', value: 1 }
          - { labels: '{alertname="DriftwardenRotationOverdue"}', value: 1 }
          - { labels: '{alertname="DriftwardenPlatformErrors",target="prod"}', value: 1 }
