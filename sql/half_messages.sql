-- Half messages.
\i test/regress/setup.sql

SELECT create_service('checker', 'client_queue');

-- One is hidden until it is committed, and joins its key's order then.  Only the first settling counts.
SELECT post_half('server', 'half', 'checker', key => 'k', tag => 't', headers => '{"h": 1}', check_after => '1 h') AS id \gset
SELECT service, checker, key, tag, headers, checks, max_checks, as_text(message_body), next_check - posted_at FROM half_messages;
SELECT count(*), take('server_queue'), cancel('server_queue', :'id') FROM find_messages('server_queue');
BEGIN;
SELECT commit_half(:'id');
ROLLBACK;
SELECT post_batch('server', '{whole}'::text[], key => 'k');
SELECT commit_half(:'id'), commit_half(:'id'), rollback_half(:'id');
SELECT as_text(message_body), message_id = :'id', tag, headers FROM receive('server_queue', 9);
SELECT rollback_half(id), rollback_half(id), commit_half(id) FROM post_half('server', 'unwanted', 'checker') id;
SELECT commit_half(gen_random_uuid()), take('server_queue'), count(*) FROM half_messages;

-- Bodies that are absent, empty or larger than a page.
SELECT commit_half(post_half('server', body, 'checker'))
    FROM unnest(ARRAY[NULL, '', (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 1000) n)]) body;
SELECT length(message_body) FROM receive('server_queue', 9);

-- The checker is asked max_checks times.  Then the message is given up, and is still to be settled.
SELECT post_half('server', 'forgotten', 'checker', key => 'a "key"', check_after => '0', check_every => '1 ms', max_checks => 3) AS id \gset
CALL await('EXISTS (TABLE dead_letters)');
SELECT as_json(message_body) - 'message_id', as_json(message_body) ->> 'message_id' = :'id' FROM receive('client_queue', 9);
SELECT queue, service_name, key, reason, message_id = :'id' FROM dead_letters;
SELECT state FROM find_messages('server_queue', key => 'a "key"');
SELECT redrive('server_queue', :'id'), redrive('server_queue'), take('server_queue');
SELECT commit_half(:'id'), commit_half(:'id'), rollback_half(:'id');
SELECT as_text(message_body), key, message_id = :'id', (SELECT count(*) FROM dead_letters) FROM receive('server_queue', 9);

-- Its letter says so if the checker is gone.
SELECT create_service('fickle', 'client_queue');
BEGIN;
SELECT post_half('server', 'unasked', 'fickle', check_after => '0', check_every => '1 ms', max_checks => 2) AS id \gset
SELECT drop_service('fickle', cascade => true);
COMMIT;
CALL await('EXISTS (TABLE dead_letters)');
SELECT reason FROM dead_letters;
SELECT rollback_half(:'id'), commit_half(:'id'), take('server_queue'), take('client_queue');

-- A checker settles it by the id that it is sent.
SELECT post_half('server', 'checked', 'checker', check_after => '1 ms', check_every => '1 h') IS NOT NULL;
SELECT commit_half((as_json(message_body) ->> 'message_id')::uuid), as_json(message_body) - 'message_id'
    FROM receive('client_queue', timeout => '1 min');
SELECT take('server_queue');

-- One for a topic goes to those who subscribe when it is committed.  Its dead letter has no queue.
SELECT create_topic('news');
SELECT post_half('news', 'published', 'checker', check_after => '1 h') AS id \gset
SELECT post_half('news', 'dropped', 'checker', check_after => '0', max_checks => 0) AS late \gset
CALL await('EXISTS (TABLE dead_letters)');
SELECT queue, service_name, reason FROM dead_letters;
SELECT subscribe('news', 'server'), redrive('transmission_queue'), commit_half(:'id'), commit_half(:'late');
SELECT take('server_queue'), take('client_queue');

-- Where no foreign server says who may post, only the poster and the database's owner can settle.
CREATE ROLE regress_poster;
CREATE ROLE regress_stranger;
GRANT INSERT ON client_queue TO regress_poster;
SELECT create_route('away', 'remote', 'nowhere');
SET ROLE regress_poster;
SELECT post_half('remote', 'waiting', 'checker', check_after => '1 h') AS id,
       post_half('remote', 'spare', 'checker', check_after => '1 h') AS spare,
       post_half('remote', 'given up', 'checker', check_after => '0', max_checks => 0) AS late \gset
RESET ROLE;
CALL await('EXISTS (TABLE dead_letters)');
SET ROLE regress_stranger;
SELECT fails(format('commit_half(%L)', :'id'));
SELECT left(fails(format('rollback_half(%L)', id)), 5) FROM unnest(ARRAY[:'id', :'late']) id;
SET ROLE regress_poster;
SELECT commit_half(:'late');
RESET ROLE;
SELECT to_service_name, as_text(message_body), message_id = :'late' FROM transmission_queue;
SELECT drop_route('away');
SET ROLE regress_stranger;
SELECT left(fails(format('rollback_half(%L)', :'id')), 5);
SET ROLE regress_poster;
SELECT rollback_half(:'id');
RESET ROLE;
DROP OWNED BY regress_poster;
DROP ROLE regress_poster, regress_stranger;
SELECT rollback_half(:'spare');

-- A post whose poster has been dropped does not vanish either.
SELECT create_service('remote', 'server_queue');
CALL await('EXISTS (TABLE dead_letters)');
SELECT reason FROM dead_letters;
SELECT redrive('transmission_queue'), take('server_queue');

-- Everything is checked when it is stored.
SELECT create_message_type('order', 'json'), create_contract('sales', '{order}'), create_service('shop', 'server_queue', '{sales}');
SELECT fails(call) FROM unnest(ARRAY[
    $$post_half('missing', 'x', 'checker')$$, $$post_half('shop', 'x', 'checker')$$, $$post_half('shop', '{', 'checker', 'order')$$,
    $$post_half('server', 'x', 'missing')$$, $$post_half('server', 'x', NULL)$$, $$post_half('server', 'x', 'shop')$$,
    $$post_half('server', 'x', 'news')$$, $$post_half('server', 'x', 'checker', headers => '1')$$,
    $$post_half('server', 'x', 'checker', check_after => '-1 s')$$, $$post_half('server', 'x', 'checker', check_every => '0')$$,
    $$post_half('server', 'x', 'checker', max_checks => -1)$$, $$post_half('server', 'x', 'checker', max_checks => NULL)$$,
    $$commit_half(NULL)$$, $$rollback_half(NULL)$$]) call;

-- What half messages are for is dropped only with them.
SELECT count(post_half(service, '1', 'checker', 'order', check_after => '178000000 years')) FROM unnest('{shop, news}'::text[]) service;
SELECT fails($$drop_service('shop')$$), fails($$drop_topic('news')$$);
SELECT drop_service('shop', cascade => true), drop_topic('news', cascade => true);
SELECT count(*) FROM half_messages;

\i test/regress/teardown.sql
