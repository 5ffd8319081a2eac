-- name: use_everything
SELECT broker.create_queue('busy_queue', history => '1 day', dedup_window => '1 day');
SELECT broker.create_service('busy', 'busy_queue'), broker.create_topic('news');
SELECT broker.create_service(name, 'busy_queue'),
       broker.subscribe('news', name, ARRAY[name], 'exists($.body)')
FROM generate_series(1, 100) AS n, concat('subscriber_', n) AS name;

SELECT count(broker.post('news', n, tag => 'subscriber_1')) FROM generate_series(1, {count}) AS n;
SELECT count(*) FROM broker.receive('busy_queue', NULL);

SELECT count(broker.post('busy', n, key => n::text, dedup_id => n::text)),
       count(broker.post('busy', n, deliver_at => clock_timestamp() + '1 day')),
       count(broker.post_half('busy', n, 'busy', check_after => '1 day'))
FROM generate_series(1, {count}) AS n;
SELECT count(*) FROM broker.lease('busy_queue', '1 day', NULL, max_groups => NULL)
