-- name: send_call
broker.post({service}, {body})

-- name: send_batch
PERFORM broker.post_batch({service}, bodies)
