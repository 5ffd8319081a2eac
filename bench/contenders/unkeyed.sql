-- name: send_call
broker.post('unkeyed', {body})

-- name: send_batch
PERFORM broker.post_batch('unkeyed', bodies)
