-- name: setup
SELECT

-- name: send_call
pg_notify('bench', {body})
