# Prometheus alert rules, for a scrape job named "smgate". docs/operations.md says what to do about
# each.
groups:
  - name: smgate
    rules:
      # A fault has no series until it first happens, and increase() alone would miss that time.
      - record: smgate:faults:recent
        expr: >
          increase(smgate_faults_total[15m]) > 0
          or (smgate_faults_total unless last_over_time(smgate_faults_total[1h] offset 15m))

      - alert: SmgateDown
        expr: up{job="smgate"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer."}

      - alert: SmgateNotReady
        expr: smgate_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot accept mail."}

      - alert: SmgateDataDamaged
        expr: smgate:faults:recent{fault=~"damaged_.*"}
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has found damage: {{ $labels.fault }}."}

      - alert: SmgateFaults
        expr: smgate:faults:recent{fault!~"damaged_.*"}
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has had the fault {{ $labels.fault }}."}

      - alert: SmgateDiskLow
        expr: >
          smgate_store_free_bytes < 4 * smgate_store_reserve_bytes
          or predict_linear(smgate_store_free_bytes[6h], 86400) < smgate_store_reserve_bytes
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The store of {{ $labels.instance }} is running out of room."}

      - alert: SmgateSlow
        expr: histogram_quantile(0.99, rate(smgate_acceptance_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} takes over 250 ms to accept some mail."}

      - alert: SmgateRefusingMail
        expr: >
          sum without (reason) (rate(smgate_refused_total[5m]))
          > 0.05 * rate(smgate_accepted_total[5m]) + 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} refuses over 5% as much as it accepts."}

      - alert: SmgateBacklogGrowing
        expr: smgate_backlog > 100000 and deriv(smgate_backlog[30m]) > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "Unread mail is piling up on {{ $labels.instance }}."}

      - alert: SmgateNoSpareReplica
        expr: smgate_store_replicas <= (smgate_store_required_replicas > 0)
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "One more failure would stop the group {{ $labels.group }}."}

      - alert: SmgateCertificateEnding
        expr: smgate_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A certificate of {{ $labels.instance }} ends within 30 days."}

      - alert: SmgateBackupOverdue
        expr: time() - smgate_last_backup_timestamp_seconds > 2 * 86400
        for: 1d
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has had no backup for days."}

      - alert: SmgateAdminLoginsFailing
        expr: increase(smgate_failed_admin_logins_total[15m]) > 10
        labels: {severity: warning}
        annotations: {summary: "Someone may be guessing passwords on {{ $labels.instance }}."}
