-- name: post_held_group
PERFORM broker.post_batch('{name}', bodies, key => 'held')

-- name: hold_group
BEGIN;
SELECT FROM broker.receive('{name}_queue')

-- name: hold_snapshot
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT
