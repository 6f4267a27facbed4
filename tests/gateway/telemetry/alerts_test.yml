# For `promtool test rules`.
rule_files: [../../../configs/alerts.yml]
evaluation_interval: 5m
tests:
  - name: a healthy gateway raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="smgate",instance="a"}', values: 1x120}
      - {series: 'smgate_ready{instance="a"}', values: 1x120}
      - {series: 'smgate_accepted_total{instance="a"}', values: 0+60000x120}
      - {series: 'smgate_refused_total{instance="a",reason="WRONG_DEVICES"}', values: 0+60x120}
      - {series: 'smgate_store_free_bytes{instance="a"}', values: 1000x120}
      - {series: 'smgate_store_reserve_bytes{instance="a"}', values: 10x120}
      - {series: 'smgate_backlog{instance="a"}', values: 500000x120}
      - {series: 'smgate_store_replicas{instance="a",group="g"}', values: 2x120}
      - {series: 'smgate_store_required_replicas{instance="a",group="g"}', values: 1x120}
      - {series: 'smgate_certificate_expiry_timestamp_seconds{instance="a"}', values: 9000000x120}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 2h, exp_samples: []}
      - {expr: sum(up), eval_time: 2h, exp_samples: [{labels: "{}", value: 1}]}

  - name: the first fault of a kind raises an alert, which then ends
    interval: 1m
    input_series:
      - {series: 'smgate_faults_total{instance="a",fault="damaged_mail"}', values: _x30 1x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 35m
        exp_samples: [{labels: '{alertname="SmgateDataDamaged"}', value: 1}]
      - {expr: ALERTS, eval_time: 1h, exp_samples: []}

  - name: a gateway in every kind of trouble raises every alert
    interval: 2m
    input_series:
      - {series: 'up{job="smgate",instance="a"}', values: 0x2200}
      - {series: 'smgate_ready{instance="a"}', values: 0x2200}
      - {series: 'smgate_faults_total{instance="a",fault="damaged_mail"}', values: 0+1x2200}
      - {series: 'smgate_faults_total{instance="a",fault="commit_failed"}', values: 0+1x2200}
      - {series: 'smgate_store_free_bytes{instance="a"}', values: 30x2200}
      - {series: 'smgate_store_reserve_bytes{instance="a"}', values: 10x2200}
      - {series: 'smgate_acceptance_seconds_bucket{instance="a",le="0.262144"}', values: 0+90x2200}
      - {series: 'smgate_acceptance_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x2200}
      - {series: 'smgate_accepted_total{instance="a"}', values: 0+100x2200}
      - {series: 'smgate_refused_total{instance="a",reason="DISK_FULL"}', values: 0+100x2200}
      - {series: 'smgate_backlog{instance="a"}', values: 0+1000x2200}
      - {series: 'smgate_store_replicas{instance="a",group="g"}', values: 1x2200}
      - {series: 'smgate_store_required_replicas{instance="a",group="g"}', values: 1x2200}
      - {series: 'smgate_certificate_expiry_timestamp_seconds{instance="a"}', values: 900000x2200}
      - {series: 'smgate_last_backup_timestamp_seconds{instance="a"}', values: 0x2200}
      - {series: 'smgate_failed_admin_logins_total{instance="a"}', values: 0+5x2200}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 73h
        exp_samples: [{labels: "{}", value: 12}]
