# Leases of one batch share a row.  Each ends once, whoever else has that row.

setup
{
	DO $$ BEGIN PERFORM broker.create_queue('q', on_poison => 'ignore');
	PERFORM broker.create_service('s', 'q');
	PERFORM broker.post_batch('s', ARRAY['1', '2', '3', 'behind'], key => 'k'); END $$;
	CREATE TABLE leased AS SELECT broker.as_text(message_body)::int AS n, message_id FROM broker.lease('q', '1 h', 3);
	CREATE FUNCTION id(int) RETURNS uuid RETURN (SELECT message_id FROM leased WHERE n = $1);
	CREATE FUNCTION ack(int) RETURNS bool RETURN broker.ack('q', id($1), 0);
	CREATE FUNCTION stored() RETURNS text RETURN
		(SELECT string_agg(broker.as_text(message_body) || ' ' || state, ', ' ORDER BY message_body) FROM broker.find_messages('q'));
}

teardown
{
	DROP FUNCTION ack, id, stored;
	DROP TABLE leased;
	DO $$ BEGIN PERFORM broker.drop_queue('q', cascade => true); END $$;
}

session first
setup			{ BEGIN; }
step f_1		{ SELECT ack(1); }
step f_rest		{ SELECT ack(2), ack(3); }
step f_extend	{ SELECT broker.extend_lease('q', id(1), 0, '2 h'); }
step f_nack		{ SELECT broker.nack('q', id(1), 0); }
step f_look		{ SELECT stored(); }
step f_cluster	{ DO $$ BEGIN EXECUTE (SELECT format('CLUSTER broker.messages_%1$s USING messages_%1$s_pkey', id)
				  FROM broker.queue_def WHERE relation = 'q'::regclass); END $$; }
step f_save		{ SAVEPOINT s; }
step f_undo		{ ROLLBACK TO s; }
step f_prepare	{ PREPARE TRANSACTION 'acks'; }
step f_commit	{ COMMIT; }
step f_rollback	{ ROLLBACK; }

session second
setup			{ BEGIN; }
step s_1		{ SELECT ack(1); }
step s_rest		{ SELECT ack(2), ack(3); }
step s_look		{ SELECT stored(); }
step s_commit	{ COMMIT; }

session reader
step finish		{ COMMIT PREPARED 'acks'; }
step look		{ SELECT stored(), leased, (SELECT count(*) FROM broker.check_queue('q')) AS faults
				  FROM broker.queue_stats WHERE queue = 'q'::regclass; }
step next		{ SELECT broker.as_text(message_body) FROM broker.receive('q'); }
step await		{ DO $$ BEGIN PERFORM broker.receive('q', timeout => '1 min'); END $$; }

# The last to commit deletes the row, and the key is free at once.
permutation f_1 s_rest f_commit look s_commit next
permutation f_nack s_rest s_commit f_commit look next

# If both have written marks, the keeper does.
permutation f_1 s_rest f_look s_look f_commit s_commit await(*) look

# Two calls for one lease
permutation f_1 f_1 s_1 f_commit s_commit look
permutation f_1 s_1 f_rollback s_commit look
permutation f_extend s_1 f_commit s_commit look

# What a savepoint has written for an earlier ack is written again.
permutation f_1 f_save f_rest f_look f_undo f_commit s_commit look
permutation f_1 f_save f_look f_undo f_look f_commit s_commit look
permutation f_save f_1 f_undo f_1 f_commit s_commit look

# A prepared transaction makes no other ack wait.
permutation f_1 f_prepare s_rest s_commit finish await(*) look

# An ack survives a rewrite of the table.
permutation f_1 f_cluster f_commit s_commit look
