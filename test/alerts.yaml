# For `promtool test rules`: each alert fires on its fault, and none does on a healthy guard.
rule_files: [../charts/glowpod-guard/monitoring/alerts.yaml]
tests:
  - name: healthy, after one short fault
    interval: 1m
    input_series:
      - {series: 'glowpod_guard_ready{instance="a"}', values: 1+0x60}
      - {series: 'glowpod_guard_ready{instance="b"}', values: 0+0x60}
      - {series: 'leader_election_master_status{name="glowpod-guard",instance="a"}', values: 1+0x60}
      - {series: 'leader_election_master_status{name="glowpod-guard",instance="b"}', values: 0+0x60}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="another.example.com"}', values: 0+1x60}
      - {series: 'apiserver_admission_webhook_rejection_count{name="bindings.mutate.guard.glowpod.dev",error_type="no_error"}', values: 0+1x60}
      - {series: 'glowpod_guard_decisions_total{decision="denied"}', values: 0+1x60}
      - {series: 'glowpod_guard_decisions_total{decision="failed"}', values: 0+0x41 1+0x20}
      - {series: 'glowpod_guard_repairs_total{kind="RoleBinding"}', values: 0+0x30 50+0x30}
      - {series: 'glowpod_guard_admission_duration_seconds_bucket{stage="fill",le="0.1"}', values: 0+9x60}
      - {series: 'glowpod_guard_admission_duration_seconds_bucket{stage="fill",le="+Inf"}', values: 0+9x60}
      - {series: glowpod_guard_sync_lag_seconds, values: 2+0x60}
      - {series: 'glowpod_guard_drift{reason="NameClash"}', values: 1+0x10 0+0x50}
      - {series: glowpod_guard_certificate_expiry_timestamp_seconds, values: 2592000+0x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 45m, exp_samples: []}
  - name: every fault
    interval: 1m
    input_series:
      - {series: glowpod_guard_ready, values: 0+0x60}
      - {series: 'leader_election_master_status{name="glowpod-guard"}', values: 0+0x60}
      - {series: 'apiserver_admission_webhook_rejection_count{name="bindings.mutate.guard.glowpod.dev",error_type="calling_webhook_error"}', values: 0+1x60}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="bindings.fill.guard.glowpod.dev"}', values: 0+0x60}
      - {series: 'glowpod_guard_decisions_total{decision="failed"}', values: 0+1x60}
      - {series: 'glowpod_guard_repairs_total{kind="RoleBinding"}', values: 0+1x60}
      - {series: 'glowpod_guard_admission_duration_seconds_bucket{stage="fill",le="5"}', values: 0+0x60}
      - {series: 'glowpod_guard_admission_duration_seconds_bucket{stage="fill",le="+Inf"}', values: 0+9x60}
      - {series: glowpod_guard_sync_lag_seconds, values: 0+60x60}
      - {series: 'glowpod_guard_drift{reason="NameClash"}', values: 1+0x60}
      - {series: glowpod_guard_certificate_expiry_timestamp_seconds, values: 86400+0x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="GlowpodGuardDown"}', value: 1}
          - {labels: '{alertname="GlowpodGuardUnreachable"}', value: 1}
          - {labels: '{alertname="GlowpodGuardHasNoLeader"}', value: 1}
          - {labels: '{alertname="GlowpodGuardCannotDecide"}', value: 1}
          - {labels: '{alertname="GlowpodGuardIsSlow"}', value: 1}
          - {labels: '{alertname="GlowpodGuardSyncLags"}', value: 1}
          - {labels: '{alertname="GlowpodGuardKeepsRepairing"}', value: 1}
          - {labels: '{alertname="GlowpodGuardDrift"}', value: 1}
          - {labels: '{alertname="GlowpodGuardCertificateExpires"}', value: 1}
