-- name: receive_lane
(1 + received % {lanes})::int

-- name: lane_name
('lane_' || lane)

-- name: table.setup
-- One table for all, since a table for each would take dynamic SQL.
CREATE TABLE {name}_queue (
    queue int,
    id bigint GENERATED ALWAYS AS IDENTITY,
    payload text,
    PRIMARY KEY (queue, id)
)

-- name: table.send_one
INSERT INTO {name}_queue (queue, payload) VALUES ({send_lane}, body)

-- name: table.delete_one
DELETE FROM {name}_queue
WHERE queue = {receive_lane} AND id = (SELECT id FROM {name}_queue WHERE queue = {receive_lane}
                                       ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)

-- name: pgmq.add_lane
PERFORM pgmq.create({lane_name});
COMMIT

-- name: pgmq.send_call
pgmq.send('lane_' || {send_lane}, {to_json})

-- name: pgmq.receive_one
SELECT {size} INTO bytes FROM pgmq.pop('lane_' || {receive_lane})

-- name: add_queue
-- broker's contenders share these, and each leaves them empty.
PERFORM broker.create_queue({lane_name}, if_not_exists => true);
PERFORM broker.create_service({lane_name}, {lane_name}::regclass, if_not_exists => true);
COMMIT

-- name: broker.add_lane
{add_queue}

-- name: dialog.add_lane
{add_queue};
INSERT INTO {name}_dialogs VALUES (lane, broker.begin_dialog('{name}_client', {lane_name}))

-- name: broker.service
names[{send_lane}]

-- name: broker.queue
queues[{receive_lane}]

-- name: broker.lane_locals
names text[] := ARRAY(SELECT {lane_name} FROM generate_series(1, {lanes}) AS lane);
queues regclass[] := ARRAY(SELECT unnest(names)::regclass);
