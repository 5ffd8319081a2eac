# A reader is stopped between its steps, while another transaction changes what it has seen.
# Afterwards every ready message is received, and in order.  It needs a build with assertions.

setup
{
	DO $$ BEGIN PERFORM broker.create_queue('q', on_poison => 'ignore');
	PERFORM broker.create_service('s', 'q'); END $$;
	CREATE FUNCTION take() RETURNS text LANGUAGE sql AS $$
		SELECT string_agg(broker.as_text(message_body), ' ') FROM broker.receive('q', NULL, max_groups => NULL) $$;
	CREATE TABLE leased (message_id uuid);
	CREATE TABLE dialogs (name text, handle uuid, near uuid);
}

teardown
{
	DROP FUNCTION take;
	DROP TABLE leased, dialogs;
	DO $$ BEGIN PERFORM broker.drop_queue('q', cascade => true); END $$;
}

session control
step shut		{ SELECT pg_advisory_lock(0); }
step go			{ SELECT pg_advisory_unlock(0); }
step post		{ SELECT broker.post_batch('s', ARRAY['k1', 'k2'], key => 'k'); }
step post_later	{ SELECT broker.post_batch('s', ARRAY['later']); }
step lease		{ INSERT INTO leased SELECT message_id FROM broker.lease('q', '1 h'); }
step take		{ SELECT take(); }
step one		{ SELECT broker.as_text(message_body) FROM broker.receive('q'); }
step poll		{ DO $$ BEGIN PERFORM broker.get_conversation_group('q'); END $$; }
step hold		{ SELECT broker.nack('q', message_id, 0, '300 ms') FROM broker.lease('q'); }
step rest		{ SELECT take(), (SELECT count(*) FROM broker.check_queue('q')) AS faults; }

# Two dialogs of one group, and the first is leased.
step converse
{
	DO $$ BEGIN
	PERFORM broker.send(broker.begin_dialog('s', 's'), name) FROM unnest(ARRAY['a', 'b']) name;
	INSERT INTO dialogs SELECT message_text, conversation_handle FROM q;
	PERFORM broker.move_conversation(handle, md5('old')::uuid) FROM dialogs;
	INSERT INTO leased SELECT message_id FROM dialogs, broker.lease('q', '1 h') WHERE name = 'a';
	END $$;
}

# Three dialogs of one group, with nothing waiting
step open
{
	DO $$ BEGIN
	CREATE TEMP TABLE near AS SELECT name, broker.begin_dialog('s', 's') FROM unnest(ARRAY['a', 'b', 'c']) name;
	PERFORM broker.send(begin_dialog, name) FROM near;
	INSERT INTO dialogs SELECT message_text, conversation_handle, begin_dialog FROM q JOIN near ON name = message_text;
	PERFORM broker.move_conversation(handle, md5('old')::uuid) FROM dialogs;
	PERFORM take();
	DROP TABLE near;
	END $$;
}
step send
{
	DO $$ DECLARE body text; BEGIN
	FOREACH body IN ARRAY ARRAY['b1', 'b2', 'a1', 'b3'] LOOP
		PERFORM broker.send(near, body) FROM dialogs WHERE name = left(body, 1);
	END LOOP; END $$;
}
step move_c		{ SELECT broker.move_conversation(handle, md5('third')::uuid) FROM dialogs WHERE name = 'c'; }

session reader
setup			{ SET broker_test.stop_at = ''; }
step at_walk	{ SET broker_test.stop_at = before_walk; }
step at_blockers { SET broker_test.stop_at = before_blockers; }
step at_report	{ SET broker_test.stop_at = before_report; }
step r_begin	{ BEGIN; }
step r_take		{ SELECT take(); }
step r_first	{ SELECT broker.as_text(message_body) FROM broker.receive('q'); }
step r_wait		{ SELECT clock_timestamp() < now() + '1 min' FROM broker.receive('q', timeout => '2 min'); }
step r_commit	{ COMMIT; }

session other
setup			{ SET broker_test.stop_at = ''; }
step at_open	{ SET broker_test.stop_at = before_open; }
step at_announce { SET broker_test.stop_at = before_announce; }
step o_begin	{ BEGIN; }
step o_take		{ SELECT take(); }
step o_purge	{ SELECT broker.purge('q'); }
step o_post		{ SELECT broker.post_batch('s', ARRAY['earlier']); }
step o_ack		{ SELECT broker.ack('q', message_id, 0) FROM leased; }
step o_nack		{ SELECT broker.nack('q', message_id, 0) FROM leased; }
step o_move		{ SELECT broker.move_conversation(handle, md5('new')::uuid) FROM dialogs WHERE name = 'b'; }
step o_commit	{ COMMIT; }
step o_rollback	{ ROLLBACK; }

# The reader has seen a lease, which ends before it reports: the gate stays open.
permutation post lease shut at_report r_take o_ack go rest
permutation post lease shut at_report r_take o_nack go rest

# The ack has deleted its row and not yet opened the gate: the reader does not let it sleep.
permutation post lease shut at_open o_ack r_take go rest

# It has seen a deletion, which is rolled back before it reports.
permutation post o_begin o_purge shut at_report r_take o_rollback go rest

# It passes a position whose row is written and not yet announced.
permutation shut at_announce o_post post_later r_take go rest

# A row is put back at the head of a stream after the reader's snapshot, and is not overtaken.
permutation post lease shut at_walk r_first o_nack go rest

# Another reader meets a lock that is then given back, and whose transaction stays open.
permutation post lease shut at_blockers r_begin r_take o_take go o_ack rest r_commit

# A dialog leaves a blocked group before the reader files it there, or while it does.
permutation converse shut at_report r_take o_move go rest
permutation converse o_begin o_move shut at_report r_take o_commit go rest

# Its pieces lie beyond where any reader has been sent, or another move's bookmark starts where its does.
permutation open take send one one lease take o_move rest
permutation open take send one one lease take move_c o_begin o_move o_take o_commit rest

# Another reader puts a held row to sleep during the walk.
permutation post hold shut at_walk r_wait poll go
