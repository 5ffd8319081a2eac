-- No queue, only what none can avoid: the same statements and commits, which write the bodies to
-- the WAL as they are sent, and an empty record as they are received.

-- name: setup
SELECT

-- name: body_size
{body_bytes}

-- name: locals
all_bodies text := repeat('x', {send_size} * {body_bytes});

-- name: send_call
pg_logical_emit_message(true, '', {to_text})

-- name: all_bodies
all_bodies

-- name: send_batch
PERFORM pg_logical_emit_message(true, '', {all_bodies})

-- name: note_receipt
pg_logical_emit_message(true, '', '')

-- name: stored
repeat('x', {body_bytes})

-- name: payload
{stored}

-- name: receive_query
SELECT {columns} FROM {note_receipt}

-- name: receive_one
PERFORM {note_receipt};
bytes := {body_size}

-- name: receive_batch
PERFORM {note_receipt};
bytes := {batch_size} * {body_size}
