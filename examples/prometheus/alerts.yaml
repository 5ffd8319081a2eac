# For Prometheus's rule_files. Fit the thresholds to your queues.

groups:
  - name: broker
    rules:
      - alert: BrokerError
        expr: broker_diagnosis_findings{severity="error"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Messages are stopped by {{ $labels.object }}. Call broker.diagnose() in {{ $labels.datname }}.

      - alert: BrokerWarning
        expr: broker_diagnosis_findings{severity="warning"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Something is wrong with {{ $labels.object }}. Call broker.diagnose() in {{ $labels.datname }}.

      # Where the status gives a cause, one of the two above fires.
      - alert: BrokerQueueBehind
        expr: broker_queue_oldest_age_seconds > 300 and ignoring (status) broker_queue_status_info{status="ok"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The readers of {{ $labels.queue }} are {{ $value | humanizeDuration }} behind.

      # Retries that succeed leave no finding.
      - alert: BrokerQueueFailing
        expr: rate(broker_queue_failed_total[10m]) > 0.1 * rate(broker_queue_dequeued_total[10m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than one message in ten fails in {{ $labels.queue }}. See broker.activation_errors.

      - alert: BrokerMetricsMissing
        expr: max_over_time(broker_database_enabled[1d]) unless broker_database_enabled
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The exporter has stopped reporting on {{ $labels.datname }}.
