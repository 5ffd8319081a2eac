-- Bodies, keys and filters do not follow the sender's display settings.
\i test/regress/setup.sql

CREATE DOMAIN day AS date;
CREATE TABLE facts (day day, at timestamptz, span interval, ratio real, bytes bytea, days daterange, spans interval[]);
CREATE TRIGGER capture AFTER INSERT ON facts FOR EACH ROW EXECUTE FUNCTION capture('server', 'at', 'span', 'ratio', 'bytes');
CREATE VIEW bodies AS SELECT as_text(message_body) FROM receive('server_queue', NULL, max_groups => NULL) ORDER BY queuing_order;
SET DateStyle = 'SQL, DMY';
SET IntervalStyle = sql_standard;
SET extra_float_digits = -3;
SET bytea_output = escape;
SET TimeZone = 'Asia/Tokyo';

INSERT INTO facts VALUES ('2027-03-04', '2027-03-04 05:06+00', '-1 day -2 hours', 1234567.9, 'a', '[2027-03-04,)', '{1 day}');
SELECT key, as_json(message_body) -> 'new' FROM receive('server_queue');
SELECT num_nonnulls(post('server', day), post('server', at), post('server', span), post('server', ratio),
                    post('server', ARRAY[bytes]), post('server', days), post('server', facts)),
       post_batch('server', spans), commit_half(post_half('server', day, 'server')) FROM facts;
TABLE bodies;
CALL dialog('a');
SELECT send(near('a'), day), send_batch(near('a'), ARRAY[at]), multicast(ARRAY[near('a')], span) FROM facts;
TABLE bodies;

-- Nor does a table's key.
CREATE TABLE plain ();
CREATE TRIGGER capture AFTER INSERT ON plain FOR EACH ROW EXECUTE FUNCTION capture('server');
SET quote_all_identifiers = on;
INSERT INTO plain DEFAULT VALUES;
RESET quote_all_identifiers;
SELECT key FROM receive('server_queue');

-- An object's name has its schema, whatever the search path, and however deep it lies.
CREATE DOMAIN tables AS regclass[];
CREATE TABLE catalog_entry (names tables);
CREATE TRIGGER capture AFTER INSERT ON catalog_entry FOR EACH ROW EXECUTE FUNCTION capture('server');
INSERT INTO catalog_entry VALUES ('{plain}');
SELECT as_json(message_body) -> 'new' FROM receive('server_queue');
SELECT num_nonnulls(post('server', 'plain'::regclass), post('server', ROW('plain'::regclass)), post('server', catalog_entry)),
       post_batch('server', ARRAY['plain'::regclass]) FROM catalog_entry;
TABLE bodies;

-- A time without a zone is in UTC.
SELECT create_topic('news'), subscribe('news', 'server', filter => '$.body.datetime() == "2027-03-04 05:06:00+00".datetime()');
SELECT post_batch('news', ARRAY['2027-03-04 05:06:00', '2027-03-04 14:06:00']);
TABLE bodies;

-- The session keeps its own settings, also after an error.
CREATE TYPE mood AS ENUM ('bad');
CREATE FUNCTION describe(mood) RETURNS text LANGUAGE plpgsql AS $$ BEGIN RAISE 'no words'; END $$;
CREATE CAST (mood AS text) WITH FUNCTION describe;
SELECT fails($$post('server', 'bad'::mood)$$);
TABLE facts;

\i test/regress/teardown.sql
