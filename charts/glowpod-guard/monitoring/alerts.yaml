groups:
  - name: glowpod-guard
    rules:
      - alert: GlowpodGuardDown
        expr: absent(glowpod_guard_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of the guard is ready.
          description: Projects cannot be changed, revoking is unchecked, and namespaces may not finish deleting. Look at the guard's pods.
      - alert: GlowpodGuardUnreachable
        expr: sum(increase(apiserver_admission_webhook_fail_open_count{name=~".+[.]guard[.]glowpod[.]dev"}[5m])) > 0 or sum(increase(apiserver_admission_webhook_rejection_count{name=~".+[.]guard[.]glowpod[.]dev", error_type="calling_webhook_error"}[5m])) > 0
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: The API server's calls to the guard keep failing.
          description: If the pods are ready, check the guard's certificate, and that the control plane can reach their port 9443.
      - alert: GlowpodGuardHasNoLeader
        expr: max(leader_election_master_status{name="glowpod-guard"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the guard runs the syncer.
          description: Nothing is repaired, and some revocations do not spread. Look at the Lease glowpod-guard.
      - alert: GlowpodGuardCannotDecide
        expr: sum(increase(glowpod_guard_decisions_total{decision="failed"}[5m])) > 0
        for: 6m
        labels: {severity: warning}
        annotations:
          summary: The guard keeps failing to decide on requests.
          description: Its log lines with "decision":"failed" have the cause.
      - alert: GlowpodGuardIsSlow
        expr: histogram_quantile(0.99, sum by (le, stage) (rate(glowpod_guard_admission_duration_seconds_bucket[10m]))) > 2.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The guard's {{ $labels.stage }} calls take over 2.5 s.
          description: They time out at 10 s. Check the API server's own latency, and the guard's CPU.
      - alert: GlowpodGuardSyncLags
        expr: max(glowpod_guard_sync_lag_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The syncer is more than a minute behind.
          description: Repairs and removals are late. Look at the leader's log.
      - alert: GlowpodGuardKeepsRepairing
        expr: sum by (kind) (increase(glowpod_guard_repairs_total[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Something keeps undoing the guard's writes of kind {{ $labels.kind }}.
          description: The guard's "changed" lines name the objects, and the API server's audit log names who changes them.
      - alert: GlowpodGuardDrift
        expr: max by (reason) (glowpod_guard_drift) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Projects have {{ $labels.reason }} problems that only a person can put right.
          description: The guard's log lines with "msg":"problem" say what to do.
      - alert: GlowpodGuardCertificateExpires
        expr: min(glowpod_guard_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The guard's certificate expires within a week.
          description: After that the API server cannot call the guard. Look at the Certificate glowpod-guard, or renew your own.
