CREATE FUNCTION broker.queue_tally(
    queue_id int, OUT depth bigint, OUT oldest_enqueue_time timestamptz, OUT enqueued bigint,
    OUT dequeued bigint, OUT failed bigint, OUT delayed bigint, OUT leased bigint)
    RETURNS record AS 'MODULE_PATHNAME', 'broker_queue_tally'
    LANGUAGE C VOLATILE PARALLEL UNSAFE STRICT;
COMMENT ON FUNCTION broker.queue_tally IS
    'internal: the messages that a queue holds, and those that have come and gone';

CREATE FUNCTION broker.disk_full_at(queue_id int)
    RETURNS timestamptz AS 'MODULE_PATHNAME', 'broker_disk_full_at'
    LANGUAGE C VOLATILE PARALLEL UNSAFE STRICT;
COMMENT ON FUNCTION broker.disk_full_at IS 'internal: when a full disk last failed a transaction on a queue';
