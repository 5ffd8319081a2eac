-- name: create_counter
CREATE SEQUENCE {name}_misses

-- name: key
-- Each client has a key, or a dialog, of its own.
CAST(:client_id AS text)

-- name: dialog.conversation
CAST(:handle AS uuid)

-- name: prologue

-- name: dialog.prologue
\if :is_new
SELECT {as_variable}(broker.begin_dialog('{name}_client', '{name}')::text) AS handle \gset
\set is_new 0
\endif

-- name: columns
count(*) AS got, string_agg({payload}, '') AS echo

-- name: script
-- A receive may find nothing, if other clients hold all that there is.
{prologue}
{send_one};
{receive_query} \gset
\if :got = 0
SELECT nextval('{name}_misses');
\endif

-- name: batch_script
{prologue}
{send_batch};
{receive_batch_query} \gset
{acknowledge}

-- name: acknowledge

-- name: table.receive_batch_query
WITH received AS ({delete_batch} RETURNING payload) SELECT {columns} FROM received

-- name: broker.receive_batch_query
SELECT {columns} FROM broker.receive({queue}, top => {batch_size})

-- name: pgmq.receive_batch_query
SELECT {columns}, array_agg(msg_id) AS ids FROM pgmq.read({queue}, 30, {batch_size})

-- name: pgmq.acknowledge
SELECT count(*) FROM pgmq.delete({queue}, CAST(:ids AS bigint[]));

-- name: limit.all_bodies
array_to_string(bodies, '')

-- name: limit.receive_batch_query
SELECT repeat({payload}, {batch_size}) AS echo FROM {note_receipt}

-- name: misses
SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM {name}_misses

-- name: waits
SELECT coalesce(wait_event_type || ':' || wait_event, 'running') FROM pg_stat_activity
WHERE application_name = 'pgbench' AND state = 'active'
