-- name: send_call
broker.post('news', {body}, tag => 'wanted')

-- name: subscribe
-- Of the {subscriptions}, only the first matches.
SELECT broker.create_topic('news'), broker.subscribe('news', 'tagged', ARRAY['wanted']);
SELECT broker.create_service(name, 'tagged_client_queue'), broker.subscribe('news', name, ARRAY[name])
FROM generate_series(2, {subscriptions}) AS n, concat('other_', n) AS name
