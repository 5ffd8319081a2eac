-- An outbox table that logical replication copies to another server.

-- name: setup
CREATE TABLE outbox (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body text);
CREATE PUBLICATION outbox FOR TABLE outbox

-- name: far_setup
CREATE TABLE outbox (id bigint PRIMARY KEY, body text)

-- name: send_one
INSERT INTO outbox (body) VALUES ({body})

-- name: send_batch
INSERT INTO outbox (body) SELECT unnest(bodies)

-- name: arrivals
outbox
