# What wakes a waiting receive (RCV-6, RCV-7).  One request is waiting.
#
# The tester sees only waits for locks.  So a sleeping step is marked (*), and the
# very next step must wake it, once await_sleeper has seen it fall asleep.

setup
{
	SELECT broker.create_queue('replies'), broker.create_queue('requests');
	SELECT broker.create_service('client', 'replies'), broker.create_service('server', 'requests');
	CREATE TABLE dialog AS SELECT broker.begin_dialog('client', 'server') AS client;
	SELECT broker.send(client, 'first') FROM dialog;
	ALTER TABLE dialog ADD server uuid;
	UPDATE dialog SET server = conversation_handle FROM requests;

	CREATE FUNCTION await_sleeper() RETURNS void LANGUAGE plpgsql AS $$
	BEGIN
		WHILE NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database()
			AND backend_type = 'client backend' AND wait_event_type = 'Extension')
		LOOP
			PERFORM pg_sleep(0.001), pg_stat_clear_snapshot();
		END LOOP;
	END $$;
}

teardown
{
	SELECT broker.drop_queue(name, if_exists => true, cascade => true)
		FROM unnest(ARRAY['replies', 'requests']) name;
	DROP TABLE dialog CASCADE;
	DROP FUNCTION await_sleeper;
}

session waiter
setup			{ SET statement_timeout = '1 min'; }
step receive
{
	SELECT broker.as_text(message_body) AS body FROM broker.receive('requests', timeout => NULL);
}
step receive_briefly
{
	SELECT broker.as_text(message_body) AS body FROM broker.receive('requests', timeout => '10 ms');
}
step by_handle
{
	SELECT broker.as_text(message_body) AS body
	FROM broker.receive('requests', timeout => '1 h', conversation => (SELECT server FROM dialog));
}
step by_service
{
	DO $$
	BEGIN
		PERFORM FROM broker.receive('requests', timeout => NULL,
			conversation => (SELECT server FROM dialog));
	EXCEPTION WHEN SQLSTATE 'SB010' THEN
		RAISE 'the conversation has left the queue';
	END $$;
}
step insert
{
	INSERT INTO dialog SELECT conversation_handle FROM broker.receive('requests', timeout => NULL);
}
step get_group
{
	SELECT broker.get_conversation_group('requests', timeout => NULL) IS NOT NULL AS found;
}
step call_wait	{ CALL broker.wait('requests'); }

session other
setup			{ SET statement_timeout = '1 min'; }
step begin		{ BEGIN; }
step save		{ SAVEPOINT s; }
step take		{ SELECT broker.as_text(message_body) AS body FROM broker.receive('requests'); }
step lock		{ SELECT broker.send(server, 'reply') FROM dialog; }
step send		{ SELECT broker.send(client, 'second') FROM dialog; }
step finish		{ COMMIT; }
step commit		{ SELECT await_sleeper(); COMMIT; }
step rollback	{ SELECT await_sleeper(); ROLLBACK; }
step undo		{ SELECT await_sleeper(); ROLLBACK TO s; }
step reply
{
	SELECT await_sleeper();
	SELECT broker.send(server, 'reply'), broker.send(client, 'second') FROM dialog;
}
step disable	{ SELECT await_sleeper(); SELECT broker.alter_queue('requests', enabled => false); }
step move		{ SELECT await_sleeper(); SELECT broker.alter_service('server', queue => 'replies'); }
step dismiss	{ SELECT await_sleeper(); SELECT broker.drop_service('server'); }
step drop		{ SELECT await_sleeper(); SELECT broker.drop_queue('requests', cascade => true); }

# RCV-6: the time runs out, with the only group held.
permutation begin lock receive_briefly finish

# RCV-6, GET-1: a send commits.
permutation take begin send receive(*) commit
permutation take begin send by_handle(*) commit
permutation take begin send get_group(*) commit
permutation take begin send call_wait(*) commit

# RCV-7: a receive is rolled back, wholly or to a savepoint.
permutation begin take receive(*) rollback
permutation begin save take receive(*) undo finish

# RCV-7: a lock is freed by a transaction that has not changed the queue.
permutation begin lock receive(*) commit
permutation begin lock by_handle(*) rollback

# A waiter that has found its conversation empty does not hold that group.
permutation take by_handle(*, reply) reply(*)

# RCV-7: the queue is disabled or dropped.
permutation take receive(*) disable
permutation take call_wait(*) disable
permutation take receive(*, drop) drop(*)
permutation take insert(*, drop) drop(*)

# RCV-7: the service of the conversation waited on is moved or dropped.
permutation take by_service(*, move) move(*)
permutation take by_service(*, dismiss) dismiss(*)
