# The same script gives the same results in any encoding, and under unusual settings.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

local $ENV{PGCLIENTENCODING} = 'UTF8';

my $server = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100');

my $setup = <<'SQL';
CREATE EXTENSION broker;
CREATE SCHEMA "café";
CREATE TABLE "café".handled (n serial, line text);
CREATE TABLE "café"."reçus" ("clé" text, happened date);
CREATE FUNCTION "café".describe(m broker.message) RETURNS text RETURN concat_ws(' ',
    m.service_name, m.message_type_name, m.key, m.tag, m.headers, encode(m.message_body, 'hex'));
CREATE FUNCTION "café"."gérer"(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF m.tag = 'échec' THEN RAISE 'raté'; END IF;
    INSERT INTO handled (line) VALUES (describe(m));
END $$;
SQL

my $script = <<'SQL';
SELECT broker.create_message_type('données', 'json'), broker.create_message_type('pièce', 'well_formed_xml');
SELECT broker.create_contract('marché', either => '{données, pièce, DEFAULT}');
SELECT broker.create_queue('"café"."entrée"', history => '1 day 02:03:04'),
       broker.create_queue('"café".active', '"café"."gérer"', on_poison => 'dead_letter', max_attempts => 1);
SELECT broker.create_service('garçon', '"café"."entrée"', '{marché}'),
       broker.create_service('gérant', '"café".active', '{marché}');
CREATE TRIGGER capture AFTER INSERT ON "café"."reçus" FOR EACH ROW EXECUTE FUNCTION broker.capture('garçon', 'clé');

SELECT count(broker.post('garçon', '{"é": "ü"}', 'données', 'clé', 'été', '{"à": "ñ"}')),
       count(broker.post('garçon', '<é>ü</é>', 'pièce')),
       count(broker.post('garçon', '\xe282ac'::bytea)),
       count(broker.post('garçon', ROW('é', date '2030-02-03'))),
       count(broker.post('garçon', 'later', deliver_at => '2130-02-03 04:05:06+00'));
SELECT "café".describe(m) FROM broker.receive('"café"."entrée"', NULL, max_groups => NULL) m;
SELECT state, count(*) FROM broker.find_messages('"café"."entrée"') GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM broker.find_messages('"café"."entrée"', key => 'clé');
SELECT broker.as_text('\xc3a9'), broker.as_text('\xe900', 'UTF-16LE'), broker.as_json('\x22c3a922'),
       encode(broker.to_bytes('é', 'UTF-16LE'), 'hex');

INSERT INTO "café"."reçus" VALUES ('é', '2030-02-03');
SELECT j -> 'table', j -> 'new', (j ->> 'at')::timestamptz BETWEEN now() - interval '1 h' AND now()
FROM broker.receive('"café"."entrée"'), broker.as_json(message_body) j;

SELECT broker.begin_dialog('garçon', 'garçon', 'marché', '1 day') AS handle \gset
SELECT broker.send(:'handle', 'é');
SELECT broker.end_conversation(conversation_handle, 7, 'désolé <&>') FROM broker.receive('"café"."entrée"');
SELECT broker.error_code(message_body), broker.error_description(message_body), encode(message_body, 'hex')
FROM broker.receive('"café"."entrée"');

SELECT count(broker.post('gérant', 'é', key => 'clé')), count(broker.post('gérant', tag => 'échec')),
       count(broker.post('gérant', 'ü', key => 'clé', deliver_at => now() + interval '10 ms'));
SELECT extract(epoch FROM history), activation_procedure FROM broker.service_queues ORDER BY 1;
SQL

my $outcome = 'SELECT line FROM "café".handled ORDER BY n; SELECT reason FROM broker.dead_letters';

sub results_in
{
	my ($name, $encoding, @settings) = @_;
	my $db = $server->create_database($name, "TEMPLATE template0 ENCODING '$encoding'");

	$db->sql($setup);
	$db->sql("ALTER DATABASE $name SET $_") for @settings;

	my $results = $db->sql($script);

	$db->wait_for('SELECT count(*) = 2 AND EXISTS (TABLE broker.dead_letters) FROM "café".handled');
	return [ split /\n/, "$results\n" . $db->sql($outcome) ];
}

my $expected = results_in('usual', 'UTF8');

is(scalar(grep { $_ eq 'gérant DEFAULT clé c3a9' } @$expected), 1, 'a body is stored in UTF-8');
is_deeply(results_in(lc, $_), $expected, $_) for qw(LATIN1 SQL_ASCII);
is_deeply(
	results_in(
		'unusual', 'UTF8',
		"DateStyle = 'German, DMY'", "TimeZone = 'Pacific/Chatham'", 'IntervalStyle = sql_standard',
		"search_path = ''", 'bytea_output = escape', 'extra_float_digits = -10', 'xmloption = document',
		'array_nulls = off', 'transform_null_equals = on', 'row_security = off',
		"default_transaction_isolation = 'serializable'"),
	$expected, 'unusual settings');

done_testing();
