-- name: key
'customer-7'

-- name: send_call
broker.post({service}, {body}, key => {key})

-- name: send_batch
PERFORM broker.post_batch({service}, bodies, key => {key})

-- name: capture
broker.capture({service})
