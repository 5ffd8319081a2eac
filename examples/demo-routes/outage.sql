INSERT INTO orders VALUES (2, 'teapot'), (3, 'cups');
CALL wait_until($$(SELECT every(transmission_status <> '') FROM broker.transmission_queue)$$);

\echo
\pset title 'The shop still takes orders'
SELECT * FROM orders ORDER BY id;

\pset title 'Their requests wait, and say why'
SELECT broker.as_json(message_body) ->> 'item' AS item,
       left(transmission_status, 60) || '...' AS transmission_status
FROM broker.transmission_queue;
