-- name: send_batch
PERFORM broker.post_batch({service}, bodies)

-- name: capture
broker.capture({service}, 'id')
