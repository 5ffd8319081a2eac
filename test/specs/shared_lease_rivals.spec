# A move, and the keeper, beside an open transaction that has ended one lease of a row

setup
{
	DO $$ DECLARE h uuid; BEGIN PERFORM broker.create_queue('q', on_poison => 'ignore');
	PERFORM broker.create_service('s', 'q', ARRAY['DEFAULT']);
	h := broker.begin_dialog('s', 's');
	PERFORM broker.send(h, n::text) FROM generate_series(1, 4) n; END $$;
	CREATE TABLE leased (n int, message_id uuid, handle uuid);
	CREATE FUNCTION id(int) RETURNS uuid RETURN (SELECT message_id FROM leased WHERE n = $1);
	CREATE PROCEDURE take(duration interval) BEGIN ATOMIC
		INSERT INTO leased SELECT broker.as_text(message_body)::int, message_id, conversation_handle
		FROM broker.lease('q', duration, 3); END;
}

teardown
{
	DROP ROUTINE id, take;
	DROP TABLE leased;
	DO $$ BEGIN PERFORM broker.drop_queue('q', cascade => true); END $$;
}

session worker
step lease		{ CALL take('1 h'); }
step lease_short { CALL take('3 s'); }
step extend		{ BEGIN; SELECT broker.extend_lease('q', id(1), 0, '2 h'); SELECT count(*) FROM broker.find_messages('q'); }
step ack		{ BEGIN; SELECT broker.ack('q', id(1), 0); }
step commit		{ COMMIT; }

session other
step move		{ SELECT broker.move_conversation(handle, gen_random_uuid()) FROM leased WHERE n = 1; }
step ack_rest	{ SELECT broker.ack('q', id(2), 0), broker.ack('q', id(3), 0); }
step await_lapse { DO $$ BEGIN WHILE (SELECT leased FROM broker.queue_stats WHERE queue = 'q'::regclass) > 1
				   LOOP PERFORM pg_sleep(0.05); COMMIT; END LOOP; END $$; }
step next		{ SELECT broker.as_text(message_body), attempts FROM broker.receive('q', NULL); }
step await		{ SELECT broker.as_text(message_body), attempts FROM broker.receive('q', NULL, timeout => '1 min'); }
step check		{ SELECT count(*) FROM broker.check_queue('q'); }

# The extended lease blocks the dialog's new group.
permutation lease extend move commit ack_rest next check

# The other two expire meanwhile.
permutation lease_short ack await_lapse(*) check commit await(*) check
