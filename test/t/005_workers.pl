# The launcher: workers only where there is work, in any number of databases.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

# Room for two readers, and fewer slots than there are databases.
my $db = BrokerDatabase->start('main', 'max_worker_processes = 5', 'broker.worker_idle_timeout = 100');
my $node = $db->node;
my $workers = "pg_stat_activity WHERE backend_type IN ('broker reader', 'broker keeper')";
my $setup = <<'SQL';
CREATE EXTENSION IF NOT EXISTS broker;
CREATE TABLE handled (body text);
CREATE FUNCTION handle(m broker.message) RETURNS void LANGUAGE sql AS $$
    INSERT INTO handled VALUES (broker.as_text(m.message_body));
    SELECT broker.post('inbox', 'again') WHERE m.message_body = 'again' $$;
SELECT broker.create_queue('inbox_queue', 'handle', max_readers => 2);
SELECT broker.create_service('inbox', 'inbox_queue');
SQL
my @shops = map { $db->create_database("shop$_") } 1 .. 6;

sub post
{
	my ($shop, $body) = @_;
	$shop->sql("SELECT broker.post('inbox', '$body')");
}

sub handled { return "SELECT count(*) FROM handled WHERE body = '$_[0]'" }

$_->sql($setup) for @shops;
$db->eventually("SELECT count(*) FROM $workers", 0, 'an idle database holds no worker');

post($_, $_->name) for @shops;
$_->eventually('TABLE handled', $_->name, 'a commit wakes a reader in ' . $_->name) for @shops;

# "again" posts itself, so these queues are never empty.
post($_, 'again') for @shops[ 0 .. 2 ];
post($shops[3], 'turn');
$shops[3]->eventually(handled('turn'), 1, 'busy queues make way for another');
$_->eventually('SELECT count(*) > 100 FROM handled', 't', 'and for each other') for @shops[ 0 .. 2 ];

$db->is('ALTER DATABASE shop1 RENAME TO renamed', '', 'a busy database can be renamed');
$shops[0] = BrokerDatabase->on($node, 'renamed');
my $count = $shops[0]->sql(handled('again'));
$shops[0]->eventually("SELECT (@{[ handled('again') ]}) > $count", 't', 'and carries on');
$db->is('DROP DATABASE ' . shift(@shops)->name, '', 'a busy database can be dropped') for 1 .. 3;

# Nobody connects to the database after the restart, until its worker has been there.
my $shop = $shops[0];
$db->sql('ALTER SYSTEM SET broker.max_readers = 0');
$node->restart;
post($_, 'restart') for @shops;
$shop->is(handled('restart'), 0, 'broker.max_readers = 0 starts no reader');
$shop->sql("CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql
	AS \$\$ BEGIN RAISE LOG 'handled %', NEW.body; RETURN NULL; END \$\$;
	CREATE TRIGGER announce AFTER INSERT ON handled FOR EACH ROW EXECUTE FUNCTION announce()");
$db->sql('ALTER SYSTEM RESET broker.max_readers');
$node->restart;
$node->wait_for_log(qr/LOG:  handled restart/);
$_->eventually(handled('restart'), 1, 'a restart wakes a reader in ' . $_->name) for @shops;

$db->sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'broker launcher'");
post($shop, 'relaunch');
$shop->eventually(handled('relaunch'), 1, 'a terminated launcher comes back');

$db->sql('ALTER DATABASE shop4 IS_TEMPLATE true');
$db->wait_until_idle;
post($shop, 'template');
$db->wait_until_idle;
$shop->is(handled('template'), 0, 'no reader runs in a template');
$db->sql('ALTER DATABASE shop4 IS_TEMPLATE false');
$shop->eventually(handled('template'), 1, 'until it is one no longer');

post($shop, 'again');
$shop->wait_for("SELECT (@{[ handled('again') ]}) > 0");
$shop->sql('DROP EXTENSION broker CASCADE');
$db->eventually("SELECT count(*) FROM $workers", 0, 'dropping the extension dismisses its workers');
$shop->sql("DROP TABLE handled; $setup");
post($shop, 'anew');
$shop->eventually('TABLE handled', 'anew', 'and it can be created again');

# Each post comes about when the last reader leaves, to queues that shared memory has no room for.
$node->append_conf('postgresql.conf', "broker.worker_idle_timeout = 2\nbroker.max_active_queues = 1");
$node->restart;
$shop->create_service("desk$_", "'handle'") for 0 .. 3;
$shop->is(<<'SQL', '', 'no wake-up is lost');
DO $$
BEGIN
    FOR n IN 1 .. 100 LOOP
        PERFORM broker.post('desk' || n / 2 % 4, n);
        COMMIT;
        WHILE NOT EXISTS (SELECT FROM handled WHERE body = n::text) LOOP
            PERFORM pg_sleep(0.001);
        END LOOP;
        PERFORM pg_sleep(n % 3 * 0.001);
    END LOOP;
END $$
SQL

done_testing();
