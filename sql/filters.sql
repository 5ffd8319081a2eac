-- A post on which a filter cannot decide becomes a dead letter.
\i test/regress/setup.sql

SELECT create_topic('news');
CREATE FUNCTION outcome(filter jsonpath, body bytea) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    id uuid;
BEGIN
    PERFORM subscribe('news', 'server', filter => filter);
    id := post('news', body, key => 'k', tag => 't', headers => '{"h": [1, 2], "body": 0}');
    RETURN coalesce((SELECT reason FROM dead_letters WHERE message_id = id),
                    (SELECT state FROM find_messages('server_queue', coalesce(id, gen_random_uuid()))), 'no match');
END
$$;

-- Bodies that cannot be read, and those that only look so.
SELECT label, outcome('$.body.op == "new"', body) FROM (VALUES
    ('NUL', to_bytes('{"op": "new", "s": "\u0000"}')), ('surrogate', to_bytes('{"op": "new", "s": "\ud800"}')),
    ('number', to_bytes('{"op": "new", "n": 1e999999}')),
    ('deep', to_bytes('{"op": "new", "a": ' || repeat('[', 1000000) || repeat(']', 1000000) || '}')),
    ('UTF-16', to_bytes('{"op": "new"}', 'UTF-16LE')), ('LATIN1', to_bytes('{"op": "new", "s": "é"}', 'LATIN1')),
    ('mark', '\xefbbbf' || to_bytes('{"op": "new"}')), ('large number', to_bytes('{"op": "new", "n": 1e20000}')),
    ('text', to_bytes('{"op": "new", \u0000')), ('none', NULL)) cases (label, body);

-- Only a filter that depends on the body needs it.
SELECT filter, left(outcome(filter::jsonpath, '\xff'), 10) FROM unnest(ARRAY[
    '$.tag == "t"', '$tag == "u"', '$.headers.body == 0', '$ ? (@.key == "k").tag', '$.headers.h[*] ? (@ > 1)',
    '$.tag == "u" && $.body.n > 1', '$.body.n > 1 || $.tag like_regex "t"', '$.tag == "t" && $.body.n > 1',
    '$.body == null', '$body.n > 1', '!exists($.body)', '$.*.n', '$.**.n', '$[0].body', '$.keyvalue()', '$ ? (@.body.n > 1)',
    '$.headers.h[$.body.n]', '$.headers ? (@.h == -$.body.n)', '$.body like_regex "a"']) filter;

-- An error that the filter raises, unlike a silent mismatch.
SELECT outcome('$unknown == 1', '1'), outcome('$.body / 0 > 1', '1');

-- redrive delivers them as they were posted.
SELECT purge('server_queue'), redrive('server_queue');
SELECT DISTINCT service_name, key, tag, headers, priority FROM receive('server_queue', NULL);

-- One path that matches is enough, and two that cannot tell make one dead letter.
CREATE VIEW letters AS SELECT coalesce(string_agg(queue || ':' || service_name, ' '), '(none)') FROM dead_letters;
SELECT create_topic('nested'), subscribe('news', 'nested'), subscribe('nested', 'server');
SELECT post('news', '\xff'::bytea) IS NOT NULL;
SELECT (TABLE letters), purge('server_queue');
SELECT subscribe('nested', 'server', filter => '$.body.n > 1');
SELECT post('news', '\xff'::bytea) IS NOT NULL;
SELECT (TABLE letters), redrive('server_queue'), purge('server_queue');

-- A subscribing topic, or a service elsewhere, has no queue.
SELECT unsubscribe('news', 'server'), subscribe('news', 'nested', filter => '$.body.n > 1'), subscribe('nested', 'server'),
       create_route('away', 'far', 'nowhere'), subscribe('news', 'far', filter => '$.body.n > 1');
SELECT post('news', '\xff'::bytea) IS NOT NULL;
SELECT queue, service_name FROM dead_letters ORDER BY 2;
SELECT redrive('transmission_queue'), purge('server_queue');
SELECT to_service_name FROM transmission_queue;
SELECT create_service('far', 'server_queue'), drop_route('away');
CALL await('NOT EXISTS (TABLE transmission_queue)');
SELECT purge('server_queue');

-- With one_subscriber it is one dead letter, and only if nobody else matches.
SELECT create_topic('work', 'one_subscriber'), create_service('first', 'client_queue'),
       subscribe('nested', 'server', filter => '$.body.n > 1'), subscribe('work', 'nested'),
       subscribe('work', 'server', filter => '$.body.n > 1'), subscribe('work', 'first', '{any}');
SELECT count(post('work', '\xff'::bytea, tag => 'any')) FROM generate_series(1, 50);
SELECT (TABLE letters), purge('client_queue');
SELECT subscribe('work', 'first', filter => '$.body.n > 1');
SELECT count(post('work', '\xff'::bytea)) FROM generate_series(1, 50);
SELECT count(*), count(DISTINCT message_id) FROM dead_letters;

\i test/regress/teardown.sql
