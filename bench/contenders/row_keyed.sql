-- name: capture
broker.capture('row_keyed', 'id')
