-- What broker's contenders share.

-- name: setup
SELECT broker.create_queue('{name}_queue');
SELECT broker.create_service('{name}', '{name}_queue');
SELECT broker.create_queue('{name}_client_queue');
SELECT broker.create_service('{name}_client', '{name}_client_queue')

-- name: receive_one
SELECT octet_length(message_body) INTO bytes FROM broker.receive('{name}_queue')

-- name: receive_batch
SELECT sum(octet_length(message_body)) INTO bytes
FROM broker.receive('{name}_queue', top => {batch_size})
