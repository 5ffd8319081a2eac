# For postgres_exporter's --extend.query-path. Connect it to a database that has the extension,
# as a member of pg_monitor. docs/monitoring.md describes the metrics.

broker_queue:
  query: |
    SELECT current_database() AS datname, queue::text, depth, delayed, leased,
           coalesce(extract(epoch FROM oldest_age), 0)::float8 AS oldest_age_seconds,
           enqueued AS enqueued_total, dequeued AS dequeued_total, failed AS failed_total, readers
    FROM broker.queue_stats
  metrics:
    - datname: {usage: LABEL, description: Database}
    - queue: {usage: LABEL, description: Queue}
    - depth: {usage: GAUGE, description: Messages that wait to be received}
    - delayed: {usage: GAUGE, description: Posts that are not due yet}
    - leased: {usage: GAUGE, description: Messages that are out on a lease}
    - oldest_age_seconds: {usage: GAUGE, description: How long the oldest message has waited}
    - enqueued_total: {usage: COUNTER, description: Messages that have arrived}
    - dequeued_total: {usage: COUNTER, description: Messages that have left for good}
    - failed_total: {usage: COUNTER, description: Attempts that have failed}
    - readers: {usage: GAUGE, description: Activated readers that are running}

# On its own, so that a change of status starts no new series of the counters.
broker_queue_status:
  query: |
    SELECT current_database() AS datname, queue::text, status, 1 AS info FROM broker.queue_stats
  metrics:
    - datname: {usage: LABEL, description: Database}
    - queue: {usage: LABEL, description: Queue}
    - status: {usage: LABEL, description: Why the queue is not moving}
    - info: {usage: GAUGE, description: Always 1}

# The texts of the problems hold times and counts, so they would not do as labels.
broker_diagnosis:
  query: |
    SELECT current_database() AS datname, severity, object, count(*) AS findings
    FROM broker.diagnose() GROUP BY severity, object
  metrics:
    - datname: {usage: LABEL, description: Database}
    - severity: {usage: LABEL, description: Either error or warning}
    - object: {usage: LABEL, description: What has the problem}
    - findings: {usage: GAUGE, description: Rows of broker.diagnose()}

broker_database:
  query: |
    SELECT name AS datname, is_broker_enabled::int AS enabled FROM broker.databases
  metrics:
    - datname: {usage: LABEL, description: Database}
    - enabled: {usage: GAUGE, description: Whether the broker is enabled and is no copy}
