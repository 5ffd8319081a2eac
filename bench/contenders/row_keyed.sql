-- name: send_batch
PERFORM broker.post_batch('row_keyed', bodies)

-- name: capture
broker.capture('row_keyed', 'id')
