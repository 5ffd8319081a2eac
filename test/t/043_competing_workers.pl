# Workers that compete for leases lose nothing, repeat nothing, and keep each key's order.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use PostgreSQL::Test::Utils;
use Test::More;

my $db = BrokerDatabase->start('main');

# Workers extend, nack, abandon and ack, a transaction to each, and keep only the acks that count.
$db->create_service('busy', "on_poison => 'ignore'");
$db->sql(<<'SQL');
CREATE TABLE acked (turn serial, key text, n int);
SELECT count(broker.post('busy', n, key => nullif(n % 4, 0)::text)) FROM generate_series(1, 2000) n;
CREATE PROCEDURE work() LANGUAGE plpgsql AS $$
DECLARE
    batch broker.message[];
    m broker.message;
    is_keeping_up bool;
BEGIN
    SET synchronous_commit = off;
    WHILE (SELECT count(*) < 2000 FROM acked) LOOP
        batch := ARRAY(SELECT l FROM broker.lease('busy_queue', '1 h', 3, '10 ms') l);
        COMMIT;
        is_keeping_up := true;
        FOREACH m IN ARRAY batch LOOP
            ASSERT broker.extend_lease('busy_queue', m.message_id, m.attempts, '1 h');
            COMMIT;
            is_keeping_up := is_keeping_up AND random() < 0.9;
            IF is_keeping_up THEN
                ASSERT broker.ack('busy_queue', m.message_id, m.attempts);
                INSERT INTO acked (key, n) VALUES (m.key, broker.as_text(m.message_body)::int);
            ELSIF random() < 0.5 THEN
                ASSERT broker.nack('busy_queue', m.message_id, m.attempts);
            ELSE
                ASSERT broker.extend_lease('busy_queue', m.message_id, m.attempts, '1 ms');
            END IF;
            COMMIT;
        END LOOP;
    END LOOP;
END $$;
SQL

my $script = PostgreSQL::Test::Utils::tempdir . '/work.sql';

append_to_file($script, "SET statement_timeout = '${PostgreSQL::Test::Utils::timeout_default} s';\nCALL work();");
command_ok([ 'pgbench', '--no-vacuum', '--client=6', '--transactions=1', "--file=$script", $db->connstr ],
	'six workers drain a queue');
$db->is(
	"SELECT count(*), count(DISTINCT n), count(*) FILTER (WHERE key IS NOT NULL AND n < previous),
	        (SELECT count(*) FROM broker.find_messages('busy_queue'))
	 FROM (SELECT *, lag(n) OVER (PARTITION BY key ORDER BY turn) AS previous FROM acked) a",
	'2000|2000|0|0', 'each message is acknowledged once, in its key\'s order');

done_testing();
