# In each test the instance `bad` must raise one alert and no other. The others come near, and must raise none.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="portent", instance="bad"}', values: 1 0x5}
      - {series: 'up{job="portent", instance="restarted"}', values: 1 1 1 0 0 1}
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing", instance!=""})
        eval_time: 4m
        exp_samples: [{labels: '{alertname="PortentDown", instance="bad"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'portent_process_start_time_seconds{instance="bad"}', values: 1 2 3 4x9}
      - {series: 'portent_process_start_time_seconds{instance="upgraded"}', values: 1 2x11}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="PortentRestarting", instance="bad"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'portent_streams_damaged{instance="bad"}', values: 0 1}
      - {series: 'portent_streams_damaged{instance="mended"}', values: 1 0}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: [{labels: '{alertname="PortentLogDamaged", instance="bad"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'portent_streams_faulty{instance="bad"}', values: 0 1}
      - {series: 'portent_streams_faulty{instance="mended"}', values: 1 0}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: [{labels: '{alertname="PortentStreamStopped", instance="bad"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'portent_disk_free_bytes{instance="bad"}', values: 300 255}
      - {series: 'portent_disk_reserve_bytes{instance="bad"}', values: 256x1}
      - {series: 'portent_disk_free_bytes{instance="near"}', values: 300 256}
      - {series: 'portent_disk_reserve_bytes{instance="near"}', values: 256x1}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: [{labels: '{alertname="PortentDiskFull", instance="bad"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'portent_disk_free_bytes{instance="bad"}', values: 1500-1x90}
      - {series: 'portent_disk_reserve_bytes{instance="bad"}', values: 256x90}
      - {series: 'portent_disk_free_bytes{instance="roomy"}', values: 2000-1x90}
      - {series: 'portent_disk_reserve_bytes{instance="roomy"}', values: 256x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 90m
        exp_samples: [{labels: '{alertname="PortentDiskFilling", instance="bad"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'portent_process_resident_memory_bytes{instance="bad"}', values: 130x20}
      - {series: 'portent_memory_budget_bytes{instance="bad"}', values: 100x20}
      - {series: 'portent_process_resident_memory_bytes{instance="burst"}', values: 110x10 150x9}
      - {series: 'portent_memory_budget_bytes{instance="burst"}', values: 100x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="PortentOverMemoryBudget", instance="bad"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'portent_http_requests_total{route="/v1/streams", status="200", instance="bad"}', values: 0+100x20}
      - {series: 'portent_http_requests_total{route="/v1/streams", status="503", instance="bad"}', values: 0+2x20}
      - {series: 'portent_http_requests_total{route="/v1/streams", status="200", instance="starting"}', values: 0+1000x20}
      - {series: 'portent_http_requests_total{route="/v1/streams", status="503", instance="starting"}', values: 0+2x20}
      - {series: 'portent_http_requests_total{route="/readyz", status="503", instance="starting"}', values: 0+60x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="PortentFailingRequests", instance="bad"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'portent_refusals_total{code="busy", instance="bad"}', values: 0+1x20}
      - {series: 'portent_refusals_total{code="busy", instance="burst"}', values: 0x15 500x4}
      - {series: 'portent_refusals_total{code="not_found", instance="typo"}', values: 0+9x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="PortentRefusingRequests", instance="bad"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'portent_commit_duration_seconds_bucket{le="1", instance="bad"}', values: 0+90x20}
      - {series: 'portent_commit_duration_seconds_bucket{le="2.5", instance="bad"}', values: 0+100x20}
      - {series: 'portent_commit_duration_seconds_bucket{le="+Inf", instance="bad"}', values: 0+100x20}
      - {series: 'portent_commit_duration_seconds_bucket{le="1", instance="once"}', values: 0+999x20}
      - {series: 'portent_commit_duration_seconds_bucket{le="2.5", instance="once"}', values: 0+1000x20}
      - {series: 'portent_commit_duration_seconds_bucket{le="+Inf", instance="once"}', values: 0+1000x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="PortentSlowCommits", instance="bad"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'portent_snapshots_total{outcome="failed", instance="bad"}', values: 0 0 1}
      - {series: 'portent_snapshots_total{outcome="saved", instance="well"}', values: 0 1 2}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: [{labels: '{alertname="PortentSnapshotsFailing", instance="bad"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'portent_observations_total{instance="bad"}', values: 0+5x10 50x35}
      - {series: 'portent_observations_total{instance="unused"}', values: 0x45}
      - {series: 'portent_observations_total{instance="paused"}', values: 0+5x30 150x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 45m
        exp_samples: [{labels: '{alertname="PortentFeedStopped", instance="bad"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'portent_stream_alerts_total{stream="s", watch="w", instance="bad"}', values: 0x8 1 1}
      - {series: 'portent_stream_alerts_total{stream="s", watch="w", instance="earlier"}', values: 0 1x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="PortentWatchRaised", instance="bad"}', value: 1}]

  # There is no such target at all.
  - alert_rule_test:
      - alertname: PortentDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: portent, severity: critical}
            exp_annotations: {summary: "Portent cannot be scraped. Check that it runs, and Prometheus's token."}
