-- name: variables
SELECT broker.begin_dialog('dialog_client', 'dialog') AS conversation

-- name: send_call
broker.send('{conversation}', {body})

-- name: send_batch
PERFORM broker.send_batch('{conversation}', bodies)
