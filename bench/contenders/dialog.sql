-- name: variables
SELECT broker.begin_dialog('{name}_client', '{name}') AS handle

-- name: conversation
'{handle}'

-- name: send_call
broker.send({conversation}, {body})

-- name: send_batch
PERFORM broker.send_batch({conversation}, bodies)
