# The poison policy's truth table, and that a poisoned batch is split under every policy and way
# of reading, however busy its queue is (PSN-1, PSN-2).

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use PostgreSQL::Test::Utils;
use Test::More;
use Text::ParseWords qw(shellwords);

my $db = BrokerDatabase->start('main');
my $program = PostgreSQL::Test::Utils::tempdir() . '/policy';

command_ok([ shellwords($ENV{TEST_COMPILER}), '-o', $program, 'test/policy.c', 'src/shmem/policy.c' ],
	'the policy compiles alone');
command_like([$program], qr/\A192 right\n\z/, 'the truth table');

# Each round first lets a new message through, which must not hide the failures.
$db->sql(<<'SQL');
CREATE TABLE done (queue regclass, body text);
CREATE PROCEDURE work(q regclass, style text, is_keyed bool) LANGUAGE plpgsql AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + '1 min';
    batch broker.message[];
    m broker.message;
BEGIN
    PERFORM broker.post(replace(q::text, '_queue', ''), CASE n WHEN 5 THEN 'bad' ELSE 'good' END,
                        key => CASE WHEN is_keyed THEN n::text END)
    FROM generate_series(1, 10) n;
    COMMIT;
    WHILE (SELECT count(*) FROM done WHERE queue = q) < 9 AND clock_timestamp() < deadline LOOP
        PERFORM broker.post(replace(q::text, '_queue', ''), 'new', priority => 9);
        PERFORM broker.receive(q);
        COMMIT;
        batch := '{}';
        CASE style
            WHEN 'batch' THEN batch := ARRAY(SELECT r FROM broker.receive(q, 10, '5 ms', max_groups => 10) r);
            WHEN 'lease' THEN batch := ARRAY(SELECT r FROM broker.lease(q, '50 ms', 10, '5 ms', 10) r);
            ELSE
                LOOP
                    SELECT * INTO m FROM broker.receive(q);
                    EXIT WHEN NOT FOUND;
                    batch := batch || m;
                END LOOP;
        END CASE;
        IF style = 'lease' THEN
            COMMIT;
        END IF;
        IF EXISTS (SELECT FROM unnest(batch) WHERE message_body = 'bad') THEN
            ROLLBACK;
        ELSE
            INSERT INTO done SELECT q, broker.as_text(message_body) FROM unnest(batch)
                WHERE CASE style WHEN 'lease' THEN broker.ack(q, message_id, attempts) ELSE true END;
            COMMIT;
        END IF;
    END LOOP;
END $$;
SQL

for my $policy (qw(hold dead_letter disable ignore))
{
	for my $style (qw(batch loop lease))
	{
		for my $is_keyed (qw(false true))
		{
			my $name = "${policy}_${style}_$is_keyed";

			$db->create_service($name, "on_poison => '$policy'", "retry_delay => '5 ms'");
			$db->sql("CALL work('${name}_queue', '$style', $is_keyed)");
			$db->is("SELECT count(*), max(body) FROM done WHERE queue = '${name}_queue'::regclass",
				'9|good', "$name: the good messages go on");
		}
	}
}

done_testing();
