# A prepared transaction keeps its sends hidden and its groups locked until it is finished.

setup
{
	SELECT broker.create_queue('replies'), broker.create_queue('requests');
	SELECT broker.create_service('client', 'replies'), broker.create_service('server', 'requests');
	CREATE TABLE dialog AS SELECT broker.begin_dialog('client', 'server') AS client;
	SELECT broker.send(client, 'first') FROM dialog;
	ALTER TABLE dialog ADD server uuid;
	UPDATE dialog SET server = conversation_handle FROM requests;
}

teardown
{
	SELECT broker.drop_queue(name, if_exists => true, cascade => true)
		FROM unnest(ARRAY['replies', 'requests']) name;
	DROP TABLE dialog CASCADE;
}

session preparer
setup			{ BEGIN; }
step p_send		{ SELECT broker.send(client, 'prepared') FROM dialog; }
step p_post		{ SELECT broker.post_batch('server', ARRAY['prepared'], key => 'k'); }
step p_receive	{ SELECT broker.as_text(message_body) AS body FROM broker.receive('requests'); }
step prepare	{ PREPARE TRANSACTION 'broker'; }

session finisher
step commit		{ COMMIT PREPARED 'broker'; }
step rollback	{ ROLLBACK PREPARED 'broker'; }

# The tester cannot see a wait for a prepared transaction, so one is shown by its timeout.
session other
step send		{ SELECT broker.send(client, 'later') FROM dialog; }
step send_briefly
{
	SET LOCAL lock_timeout = '10 ms'; SELECT broker.send(client, 'later') FROM dialog;
}
step post		{ SELECT broker.post_batch('server', ARRAY['later'], key => 'k'); }
step receive
{
	SELECT broker.as_text(message_body) AS body, message_sequence_number
	FROM broker.receive('requests', top => NULL);
}
step await
{
	SELECT broker.as_text(message_body) AS body, attempts
	FROM broker.receive('requests', top => NULL, timeout => '1 min');
}

# SND-1, LCK-1, DLG-7: a prepared send.
permutation p_send prepare receive receive send_briefly commit send receive
permutation p_send prepare receive receive rollback send receive

# A prepared post holds up no other on its key, and is found behind the readers.
permutation p_post prepare post receive receive receive commit receive

# LCK-2, LCK-3, RCV-1: a prepared receive.  Rolling it back counts as a failure.
permutation p_receive prepare send receive commit receive
permutation p_receive prepare send receive rollback await
