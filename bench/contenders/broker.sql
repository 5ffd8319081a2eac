-- What broker's contenders share.

-- name: setup
SELECT broker.create_queue('{name}_queue');
SELECT broker.create_service('{name}', '{name}_queue');
SELECT broker.create_queue('{name}_client_queue');
SELECT broker.create_service('{name}_client', '{name}_client_queue')

-- name: receive_one
SELECT octet_length(message_body) INTO bytes FROM broker.receive('{name}_queue')

-- name: receive_batch
SELECT sum(octet_length(message_body)) INTO bytes
FROM broker.receive('{name}_queue', top => {batch_size})

-- name: lease_one
DECLARE
    id uuid;
    attempt int;
    acked bool;
BEGIN
    SELECT message_id, attempts, octet_length(message_body) INTO id, attempt, bytes
    FROM broker.lease('{name}_queue');
    COMMIT;
    acked := broker.ack('{name}_queue', id, attempt);
    ASSERT acked;
END

-- name: lease_batch
DECLARE
    ids uuid[];
    tries int[];
    acked bool;
BEGIN
    SELECT array_agg(message_id), array_agg(attempts), sum(octet_length(message_body))
    INTO ids, tries, bytes FROM broker.lease('{name}_queue', top => {lease_size});
    COMMIT;
    SELECT every(broker.ack('{name}_queue', id, attempt)) INTO acked
    FROM unnest(ids, tries) AS leased (id, attempt);
    ASSERT acked;
END
