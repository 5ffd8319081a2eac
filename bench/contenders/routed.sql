-- Posts to a service on another server.

-- name: setup
CREATE SERVER far FOREIGN DATA WRAPPER broker OPTIONS ({options});
CREATE USER MAPPING FOR CURRENT_USER SERVER far;
SELECT broker.create_route('far', 'routed', 'far')

-- name: far_setup
CREATE EXTENSION broker;
SELECT broker.create_queue('routed_queue');
SELECT broker.create_service('routed', 'routed_queue')

-- name: send_one
PERFORM broker.post('routed', {body})

-- name: send_batch
PERFORM broker.post_batch('routed', bodies)

-- name: arrivals
routed_queue
