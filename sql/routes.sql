-- Local routes.
\i test/regress/setup.sql

-- RTE-2, CAT-7: the route that every database starts with.
SELECT name, remote_service_name, broker_instance, lifetime, address, mirror_address FROM routes;
SELECT fails($$ create_route('AutoCreatedLocal') $$);

-- RTE-1
SELECT fails($$ create_route('r', broker_instance => gen_random_uuid()) $$);
SELECT fails($$ create_route('r', lifetime => '0') $$);

-- RTE-4, SND-7, DDL-4: with no route a dialog waits, which is no error.  A post needs none.
SELECT drop_route('AutoCreatedLocal');
CALL dialog('a', '{one}');
SELECT post_batch('server', '{posted}'::text[]);
SELECT states('a'), get_transmission_status(near('a')), take('server_queue');

-- RTE-4, RTE-6: a dialog that names this broker needs no route, and one that names another waits.
CALL dialog('here', '{here}', broker_instance => broker_instance());
CALL dialog('there', '{there}', broker_instance => '00000000-0000-0000-0000-000000000001');
SELECT states('here'), states('there'), take('server_queue');

-- RTE-3: nor does a reply within one broker.
SELECT send(far('here'), 'reply');
SELECT take('client_queue');

-- RTE-4: a route serves only its own service.
SELECT create_route('r', 'Server');
SELECT send(near('a'), 'two');
SELECT states('a');
SELECT alter_route('r', 'server');
CALL await($$ states('a') = 'CO CO' $$);
SELECT take('server_queue');

-- RTE-2: an expired route stays listed but is ignored, until it is revived.
SELECT alter_route('r', lifetime => '1 ms');
CALL await('lifetime < clock_timestamp() FROM routes');
CALL dialog('b', '{three}');
SELECT name, states('b') FROM routes;
SELECT alter_route('r', lifetime => '1 day');
CALL await($$ states('b') = 'CO CO' $$);
SELECT take('server_queue');

-- DDL-4: altering keeps what is left out, the deadline included.
SELECT lifetime AS deadline FROM routes \gset
SELECT alter_route('r', broker_instance => broker_instance());
SELECT remote_service_name, lifetime = :'deadline', broker_instance = broker_instance() FROM routes;

-- RTE-4: a route with a broker id also serves a dialog without one.
CALL dialog('c', '{four}');
SELECT take('server_queue');
SELECT alter_route('r', reset => '{service,broker_instance,lifetime}');
SELECT remote_service_name, broker_instance, lifetime, address FROM routes;

-- RTE-6: LOCAL never leads to another broker.
SELECT send(near('there'), 'again');
SELECT states('there'), take('server_queue');

\i test/regress/teardown.sql
