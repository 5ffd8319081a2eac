-- name: post_held_group
PERFORM broker.post_batch('{name}', bodies, key => 'held')

-- name: post_delayed
-- Each has a time of its own, so that they cannot share rows.
PERFORM count(broker.post('{name}', body, deliver_at => now() + (1 + random()) * interval '1 day'))
FROM unnest(bodies) AS body

-- name: hold_group
BEGIN;
SELECT FROM broker.receive('{name}_queue')
