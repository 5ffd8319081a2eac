CALL wait_until($$(SELECT every(status = 'shipped') FROM orders)$$);

\echo
\pset title 'The backlog goes out by itself'
SELECT * FROM orders ORDER BY id;
