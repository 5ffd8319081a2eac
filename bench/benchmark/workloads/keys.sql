-- name: create_handled
CREATE TABLE handled (
    turn bigserial,
    handled_at timestamptz DEFAULT clock_timestamp(),
    key text,
    body bytea
)

-- name: keyed_bodies
-- The keys take turns. A body starts with its number.
SELECT concat('customer-', n % {keys}) AS key, overlay(body::bytea PLACING int8send(n) FROM 1) AS body
FROM unnest(bodies) WITH ORDINALITY AS posts (body, place),
     LATERAL (SELECT batch * {batch_size} + place) AS numbered (n)

-- name: is_in_order
every(body > previous) IS NOT false
FROM (SELECT body, lag(body) OVER (PARTITION BY key ORDER BY turn) AS previous FROM handled) AS pairs
