-- The trigger that posts a table's changes.
\i test/regress/setup.sql

CREATE VIEW changes AS
    SELECT key, as_json(message_body) - '{user,xid,at}'::text[]
    FROM receive('server_queue', NULL, max_groups => NULL) ORDER BY queuing_order;

-- Every operation, keyed by the table.
CREATE TABLE items (id int, gone int, name text);
ALTER TABLE items DROP gone;
CREATE TRIGGER rows AFTER INSERT OR UPDATE OR DELETE ON items FOR EACH ROW EXECUTE FUNCTION capture('server');
CREATE TRIGGER whole AFTER TRUNCATE ON items EXECUTE FUNCTION capture('server');
INSERT INTO items VALUES (1, 'say "hi"'), (2, NULL);
UPDATE items SET name = 'two' WHERE id = 2;
ALTER TABLE items ADD stock int DEFAULT 7;
DELETE FROM items WHERE id = 1;
TRUNCATE items;
TABLE changes;

-- Who, in which transaction, and when.  A large value arrives whole.
BEGIN;
INSERT INTO items SELECT 3, string_agg(md5(i::text), '') FROM generate_series(1, 5000) i;
DELETE FROM items;
SELECT j ->> 'user' = current_user, j ->> 'xid' = pg_current_xact_id()::text,
       (j ->> 'at')::timestamptz BETWEEN now() AND clock_timestamp(),
       length(j #>> '{old,name}'), length(j #>> '{new,name}')
    FROM receive('server_queue', NULL), as_json(message_body) j;
COMMIT;

-- Keyed by columns: OLD's where there is one, and the same whatever the session's settings.
CREATE TABLE visits (id int, day date);
CREATE TRIGGER by_id AFTER INSERT OR UPDATE ON visits FOR EACH ROW EXECUTE FUNCTION capture('server', 'id');
CREATE TRIGGER by_both AFTER DELETE ON visits FOR EACH ROW EXECUTE FUNCTION capture('server', 'id', 'day');
INSERT INTO visits VALUES (1, '2020-02-03'), (NULL, NULL);
UPDATE visits SET id = 2 WHERE id = 1;
SET DateStyle = German;
DELETE FROM visits;
RESET DateStyle;
TABLE changes;

-- Partitions share their root's key, whatever the order of their columns.
CREATE TABLE parted (id int, name text) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10);
CREATE TABLE high PARTITION OF parted FOR VALUES FROM (10) TO (20) PARTITION BY RANGE (id);
CREATE TABLE higher (name text, id int);
ALTER TABLE high ATTACH PARTITION higher DEFAULT;
CREATE TRIGGER rows AFTER INSERT OR UPDATE OR DELETE ON parted FOR EACH ROW EXECUTE FUNCTION capture('server');
COPY parted FROM stdin;
1	a
11	b
\.
UPDATE parted SET id = 12 WHERE id = 1;
TABLE changes;
CREATE OR REPLACE TRIGGER rows AFTER INSERT ON parted FOR EACH ROW EXECUTE FUNCTION capture('server', 'name');
INSERT INTO parted VALUES (2, 'c'), (13, 'd');
TABLE changes;

-- A trigger that is set up wrongly fails the write.
CREATE TABLE t (id int);
SELECT try(format('CREATE TRIGGER wrong %s; INSERT INTO t VALUES (1)', definition)) FROM unnest(ARRAY[
    $$BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION capture('server')$$,
    $$AFTER INSERT ON t EXECUTE FUNCTION capture('server')$$,
    $$AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION capture()$$,
    $$AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION capture('missing')$$,
    $$AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION capture('server', 'missing')$$]) definition;
SELECT fails('capture()');
SELECT count(*), take('server_queue') FROM t;

\i test/regress/teardown.sql
