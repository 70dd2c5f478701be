# These expect Portent to be scraped as the job `portent`. To test them: promtool test rules alerts.test.yaml
groups:
  - name: portent
    rules:
      - alert: PortentDown
        expr: up{job="portent"} == 0 or absent(up{job="portent"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Portent cannot be scraped. Check that it runs, and Prometheus's token."}

      - alert: PortentRestarting
        expr: changes(portent_process_start_time_seconds[1h]) >= 3
        labels: {severity: warning}
        annotations: {summary: "Portent keeps restarting. Check its log, and whether it is killed for memory."}

      - alert: PortentLogDamaged
        expr: portent_streams_damaged > 0
        labels: {severity: critical}
        annotations: {summary: "A stream's log is damaged. Restore a backup."}

      - alert: PortentStreamStopped
        expr: portent_streams_faulty > 0
        labels: {severity: critical}
        annotations: {summary: "A stream has stopped learning. `portent streams` gives the fault."}

      - alert: PortentDiskFull
        expr: portent_disk_free_bytes < portent_disk_reserve_bytes
        labels: {severity: critical}
        annotations: {summary: "Writes are refused for want of disk. Enlarge the volume."}

      - alert: PortentDiskFilling
        expr: predict_linear(portent_disk_free_bytes[6h], 24 * 3600) < portent_disk_reserve_bytes
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "At this rate writes will be refused within a day. Enlarge the volume."}

      - alert: PortentOverMemoryBudget
        expr: portent_process_resident_memory_bytes > 1.25 * portent_memory_budget_bytes
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The streams in use do not fit the budget. Add memory, or lower their limits."}

      # A service that is starting answers its readiness probe with 503.
      - alert: PortentFailingRequests
        expr: >
          sum without (route, status) (rate(portent_http_requests_total{route=~"/v1/.*", status=~"5.."}[5m]))
          > 0.01 * sum without (route, status) (rate(portent_http_requests_total{route=~"/v1/.*"}[5m]))
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "Over 1% of requests fail. `portent_refusals_total` says why."}

      - alert: PortentRefusingRequests
        expr: rate(portent_refusals_total{code=~"busy|limit_reached|too_large"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Requests keep getting `{{ $labels.code }}`. Raise the limit, or send less."}

      - alert: PortentSlowCommits
        expr: histogram_quantile(0.99, rate(portent_commit_duration_seconds_bucket[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Commits take over a second. Check the disk."}

      - alert: PortentSnapshotsFailing
        expr: increase(portent_snapshots_total{outcome="failed"}[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: "Snapshots cannot be saved, so the next start will be slow. Check the service's log."}

      - alert: PortentFeedStopped
        expr: increase(portent_observations_total[30m]) == 0 and increase(portent_observations_total[6h]) > 0
        labels: {severity: warning}
        annotations: {summary: "Nothing has been written for half an hour. Check the senders."}

      - alert: PortentWatchRaised
        expr: increase(portent_stream_alerts_total[5m]) > 0
        labels: {severity: info}
        annotations: {summary: "The watch `{{ $labels.watch }}` raised an alert on `{{ $labels.stream }}`."}
