-- How names are compared, and how long they may be.
\i test/regress/setup.sql

-- NAM-1: byte for byte, with a hint where only the case differs.
SELECT fails($$ post('Server') $$);
SELECT fails($$ post('server ') $$);
SELECT fails($$ post('server', message_type => 'default') $$);
SELECT fails($$ begin_dialog('client', 'server', 'Default') $$);
SELECT create_service(U&'caf\00E9', 'server_queue'), create_service(U&'cafe\0301', 'client_queue');
SELECT post_batch(U&'caf\00E9', '{composed}'::text[]), post_batch(U&'cafe\0301', '{decomposed}'::text[]);
SELECT take('server_queue'), take('client_queue');

-- NAM-1: 128 characters of any script, differing only in the last.
SELECT rpad('//example.org/a:b/', 127, U&'\+020000\0416') AS stem \gset
SELECT create_message_type(n), create_contract(n, ARRAY[n]), create_service(n, 'server_queue', ARRAY[n])
    FROM unnest(ARRAY[:'stem' || '1', :'stem' || '2']) n;
SELECT send(begin_dialog('client', n, n), 'sent', n), post(n, 'posted', n) IS NOT NULL
    FROM unnest(ARRAY[:'stem' || '1', :'stem' || '2']) n;
SELECT as_text(message_body), length(service_name), right(service_name, 1),
       service_name = message_type_name, service_name = service_contract_name
    FROM receive('server_queue', NULL, max_groups => NULL) ORDER BY queuing_order;
SELECT fails($$ create_message_type(repeat('x', 129)) $$);
SELECT fails($$ create_service('', 'server_queue') $$);

-- NAM-2: a far service's name may have 256 characters, and need not exist.
CALL dialog('long', '{one}', repeat('x', 256));
SELECT length(to_service_name) FROM transmission_queue;
SELECT fails($$ begin_dialog('client', repeat('x', 257)) $$);
SELECT fails($$ create_route('r', repeat('x', 257)) $$);
SELECT fails($$ create_priority('p', remote_service => repeat('x', 257)) $$);

-- NAM-3: a queue is named like a table, but is never temporary, and never truncated.
SELECT create_queue('Folded'), create_queue('regress."Not Folded"'), create_queue(repeat('q', 63));
SELECT queue FROM service_queues WHERE name NOT LIKE '%queue' ORDER BY name;
SELECT fails($$ create_queue(repeat('q', 64)) $$);
SELECT fails($$ drop_queue(repeat('q', 64)) $$);
SELECT fails($$ create_queue('pg_temp.q') $$);
SELECT fails($$ create_queue('nowhere.q') $$);
SELECT fails($$ create_queue('') $$);

\i test/regress/teardown.sql
