# promtool test rules alerts_test.yaml

rule_files: [alerts.yaml]

tests:
  - name: findings alert once they have lasted
    interval: 1m
    input_series:
      - {series: 'broker_diagnosis_findings{datname="shop", severity="error", object="queue public.a"}', values: 1x20}
      - {series: 'broker_diagnosis_findings{datname="shop", severity="error", object="queue public.brief"}', values: 1 1 stale}
      - {series: 'broker_diagnosis_findings{datname="shop", severity="warning", object="process 7"}', values: 1x20}
    alert_rule_test:
      - {alertname: BrokerError, eval_time: 4m}
      - alertname: BrokerError
        eval_time: 5m
        exp_alerts:
          - exp_labels: {datname: shop, severity: critical, object: queue public.a}
            exp_annotations: {summary: Messages are stopped by queue public.a. Call broker.diagnose() in shop.}
      - {alertname: BrokerWarning, eval_time: 14m}
      - alertname: BrokerWarning
        eval_time: 15m
        exp_alerts:
          - exp_labels: {datname: shop, severity: warning, object: process 7}
            exp_annotations: {summary: Something is wrong with process 7. Call broker.diagnose() in shop.}

  - name: a queue is behind if it is old and has no other cause
    interval: 1m
    input_series:
      - {series: 'broker_queue_oldest_age_seconds{queue="slow"}', values: 0+60x20}
      - {series: 'broker_queue_status_info{queue="slow", status="ok"}', values: 1x20}
      - {series: 'broker_queue_oldest_age_seconds{queue="quick"}', values: 2x20}
      - {series: 'broker_queue_status_info{queue="quick", status="ok"}', values: 1x20}
      - {series: 'broker_queue_oldest_age_seconds{queue="off"}', values: 0+60x20}
      - {series: 'broker_queue_status_info{queue="off", status="disabled"}', values: 1x20}
    alert_rule_test:
      - {alertname: BrokerQueueBehind, eval_time: 10m}
      - alertname: BrokerQueueBehind
        eval_time: 12m
        exp_alerts:
          - exp_labels: {queue: slow, severity: warning}
            exp_annotations: {summary: The readers of slow are 12m 0s behind.}

  - name: failures alert by their share
    interval: 1m
    input_series:
      - {series: 'broker_queue_failed_total{queue="flaky"}', values: 0+20x30}
      - {series: 'broker_queue_dequeued_total{queue="flaky"}', values: 0+100x30}
      - {series: 'broker_queue_failed_total{queue="sound"}', values: 0+1x30}
      - {series: 'broker_queue_dequeued_total{queue="sound"}', values: 0+100x30}
      - {series: 'broker_queue_failed_total{queue="idle"}', values: 5x30}
      - {series: 'broker_queue_dequeued_total{queue="idle"}', values: 5x30}
    alert_rule_test:
      - alertname: BrokerQueueFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {queue: flaky, severity: warning}
            exp_annotations: {summary: More than one message in ten fails in flaky. See broker.activation_errors.}

  - name: a database that is no longer reported on alerts
    interval: 1m
    input_series:
      - {series: 'broker_database_enabled{datname="gone"}', values: 1 1 stale}
      - {series: 'broker_database_enabled{datname="shop"}', values: 1x20}
    alert_rule_test:
      - alertname: BrokerMetricsMissing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {datname: gone, severity: warning}
            exp_annotations: {summary: The exporter has stopped reporting on gone.}
