-- name: send_in_one_statement
-- In a select list, generate_series keeps no rows of its own.
SELECT count({send_call})
FROM (SELECT generate_series(1, {count}), repeat('x', {body_bytes}) AS body) AS source

-- name: activate
CREATE FUNCTION discard(m broker.message) RETURNS void LANGUAGE sql AS '';
SELECT broker.alter_queue('{name}_queue', activation => 'discard')

-- name: our_processes
SELECT pid FROM pg_stat_activity WHERE backend_type LIKE 'broker%'
