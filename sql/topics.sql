-- Topics, their subscriptions and filters.
\i test/regress/setup.sql

SELECT create_topic('news'), create_queue('third_queue');
SELECT create_service('first', 'client_queue'), create_service('third', 'third_queue');
CREATE FUNCTION copies() RETURNS text
    RETURN concat_ws(' / ', take('client_queue'), take('server_queue'), take('third_queue'));

-- A post that matches nobody has no id.  The copies of one that does share theirs, and its labels.
SELECT post('news', 'unheard');
SELECT subscribe('news', 'first'), subscribe('news', 'server', '{red, blue, red}'), subscribe('news', 'third', '{}');
SELECT post('news', 'one', key => 'k', tag => 'red', headers => '{"h": 1}', priority => 7) AS id \gset
SELECT message_id = :'id', service_name, key, tag, headers, priority
    FROM (TABLE client_queue UNION ALL TABLE server_queue) copies;
SELECT count(post('news', tag, key => 'k', tag => tag)) FROM unnest('{blue, Red, "", NULL}'::text[]) tag;
SELECT post_batch('news', '{b1, b2}'::text[], key => 'k', tag => 'red');
SELECT copies();

-- Subscribing again replaces the subscription, and a rollback restores it.
SELECT subscribe('news', 'server', filter => '$.body.n > 1'), unsubscribe('news', 'first');
BEGIN;
SELECT subscribe('news', 'third'), post('news', 'lost') IS NOT NULL;
ROLLBACK;
SELECT * FROM news ORDER BY service;
SELECT post_batch('news', ARRAY['{"n": 1}', '{"n": 2}', '{"n": "text"}', 'not JSON', NULL]);
SELECT copies();

-- What a filter sees.  A mismatch of types is no match.
CREATE FUNCTION matches(filter jsonpath, body bytea) RETURNS bool LANGUAGE sql AS $$
    SELECT subscribe('news', 'server', filter => filter);
    SELECT post('news', body, key => 'k', tag => 't', headers => '{"h": [1, 2], "off": false}') IS NOT NULL $$;
SELECT filter, body, matches(filter::jsonpath, body::bytea) FROM (VALUES
    ('$.key == "k" && $.tag == "t"', NULL), ('$.headers.h[*] ? (@ > 1)', ''), ('$.headers.h[*] ? (@ > 2)', ''),
    ('$.headers.off', ''), ('$.body == null', NULL), ('$.body == 7', '7'), ('$.body starts with "pl"', 'plain'),
    ('$.body / 0 > 1', '1'), ('strict $.body.missing == 1', '{}'),
    ('$.body.datetime() < "2001-01-01".datetime()', '2000-01-01')) cases (filter, body);
SELECT subscribe('news', 'server', '{other}', 'true'), post('news', tag => 't'), purge('server_queue');

-- All matching subscribers get a post, or none does.
SELECT create_message_type('order', 'json'), create_contract('sales', '{order}'),
       alter_service('first', contracts => '{DEFAULT, sales}'), subscribe('news', 'first'), subscribe('news', 'server');
SELECT fails($$post('news', '{}', 'order')$$), copies();
SELECT subscribe('news', 'server', '{red}'), fails($$post('news', '{', 'order')$$), post('news', '{}', 'order') IS NOT NULL;
SELECT copies();

-- Topics may subscribe to topics.  A service that two paths lead to gets one copy.
SELECT create_topic('world'), create_topic('sport'), subscribe('world', 'news'), subscribe('world', 'sport'),
       subscribe('sport', 'first'), subscribe('sport', 'third'), subscribe('sport', 'news');
SELECT post('world', 'once', tag => 'red') IS NOT NULL, copies();
SELECT fails($$subscribe('news', 'world')$$), fails($$subscribe('news', 'news')$$);

-- Captured changes, delays and duplicates pass through a topic.
CREATE TABLE scores (n int);
CREATE TRIGGER capture AFTER INSERT ON scores FOR EACH ROW EXECUTE FUNCTION capture('sport');
INSERT INTO scores VALUES (3);
SELECT as_json(message_body) -> 'new', purge('client_queue') FROM receive('third_queue');
SELECT count(DISTINCT post('sport', n, dedup_id => 'd', deliver_at => clock_timestamp() + '10 ms')) FROM generate_series(1, 3) n;
CALL await('EXISTS (TABLE client_queue) AND EXISTS (TABLE third_queue)');
SELECT copies();

-- one_subscriber spreads posts, and a key moves only to a newcomer.
SELECT create_topic('work', 'one_subscriber'), subscribe('work', 'first'), subscribe('work', 'server');
CREATE VIEW spread AS TABLE client_queue UNION ALL TABLE server_queue UNION ALL TABLE third_queue;
SELECT count(post('work')) FROM generate_series(1, 600);
SELECT service_name, count(*) BETWEEN 200 AND 400, sum(count(*)) OVER () FROM spread GROUP BY 1 ORDER BY 1;
SELECT count(post('work', key => (n % 100)::text)) FROM generate_series(1, 300) n;
SELECT subscribe('work', 'third');
SELECT count(post('work', key => (n % 100)::text)) FROM generate_series(1, 300) n;
SELECT services FROM (SELECT array_agg(DISTINCT service_name) AS services FROM spread WHERE key IS NOT NULL GROUP BY key) keys
    GROUP BY 1 ORDER BY 1;
SELECT purge('client_queue') + purge('server_queue') + purge('third_queue');
SELECT subscribe('work', 'first', '{no}'), subscribe('work', 'third', filter => 'false'), post_batch('work', '{1,2,3,4}'::int[]);
SELECT copies();

-- A topic is neither a service nor a queue, though it shares their names.
SELECT fails(call) FROM unnest(ARRAY[
    $$create_topic('news')$$, $$create_topic('server')$$, $$create_topic('scores')$$, $$create_topic('x', 'some')$$,
    $$create_topic(repeat('x', 64))$$, $$create_topic('')$$, $$create_topic(NULL)$$, $$create_topic('x', NULL)$$,
    $$create_service('news', 'server_queue')$$, $$create_service('x', 'news')$$, $$alter_service('news', 'server_queue')$$,
    $$drop_service('news')$$, $$drop_queue('news')$$, $$drop_topic('server')$$, $$drop_topic('missing')$$,
    $$receive('news')$$, $$begin_dialog('news', 'server')$$,
    $$subscribe('server', 'first')$$, $$subscribe('missing', 'first')$$, $$subscribe('news', 'missing')$$,
    $$subscribe('news', NULL)$$, $$subscribe('news', 'first', '{a, NULL}')$$,
    $$unsubscribe('work', 'client')$$]) call;
SELECT left(fails($$subscribe('news', 'first', filter => '$.a ==')$$), 5);
SELECT create_topic('news', if_not_exists => true), create_topic('news', 'one_subscriber', true),
       drop_topic('missing', true), unsubscribe('work', 'client', true);

-- Names compare byte for byte, and so do those of their relations.
SELECT fails($$subscribe('NEWS', 'first')$$), fails($$create_topic('regress.news')$$);
SELECT create_topic(name) FROM unnest(ARRAY['News', '"news"', ' news', 'regress.NEWS', 'no.news', 'regress.']) name;
SELECT subscribe('News', 'third'), post('News', 'capital') IS NOT NULL, copies();
SELECT name, relation::text, drop_topic(name) FROM topics WHERE name NOT IN ('news', 'world', 'sport', 'work') ORDER BY name;

-- Subscriptions go with either end, however it is dropped.
DROP VIEW spread;
SELECT drop_topic('world'), drop_service('third');
DROP VIEW news;
SELECT name, relation, distribution FROM topics ORDER BY 1;
SELECT topic, service FROM subscriptions ORDER BY 1, 2;
SELECT create_topic('news'), post('news');

\i test/regress/teardown.sql
