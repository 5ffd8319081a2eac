-- name: send_call
broker.post('keyed', {body}, key => 'customer-7')

-- name: send_batch
PERFORM broker.post_batch('keyed', bodies, key => 'customer-7')

-- name: capture
broker.capture('keyed')
