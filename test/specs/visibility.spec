# What each side of a dialog sees of the other's open transaction.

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

session client
step c_begin	{ BEGIN; }
step c_send		{ SELECT broker.send(client, 'second') FROM dialog; }
step c_post		{ SELECT broker.post('server', 'posted') IS NOT NULL AS posted; }
step c_peek		{ SELECT message_text FROM requests ORDER BY queuing_order; }
step c_end		{ SELECT broker.end_conversation(client) FROM dialog; }
step c_commit	{ COMMIT; }
step c_rollback	{ ROLLBACK; }

session server
step s_begin	{ BEGIN; }
step s_receive
{
	SELECT broker.as_text(message_body) AS body, message_sequence_number
	FROM broker.receive('requests', top => NULL);
}
step s_await
{
	SELECT broker.as_text(message_body) AS body, attempts
	FROM broker.receive('requests', top => NULL, timeout => '1 min');
}
step s_reply	{ SELECT broker.send(server, 'reply') FROM dialog; }
step s_peek		{ SELECT message_text FROM requests ORDER BY queuing_order; }
step s_commit	{ COMMIT; }
step s_rollback	{ ROLLBACK; }

# SND-4: the sender sees its messages at once, and others after it commits.
permutation c_begin c_send c_post c_peek s_peek s_receive s_receive c_commit s_receive s_receive

# SND-1, DLG-7: a send that is rolled back leaves no message, and no gap in the numbers.
permutation c_begin c_send c_peek s_receive c_rollback s_receive c_send s_receive

# RCV-1: a rollback puts a message back, ahead of one that arrived meanwhile.
permutation s_begin s_receive s_peek c_send c_peek s_rollback s_await

# LCK-2: a receiver holds up no send, post or END from the other side.
permutation s_begin s_receive s_reply c_send c_post c_end s_commit s_peek

# LCK-2: nor does a sender hold up the receiver and its reply.
permutation c_begin c_send c_peek s_receive s_reply c_commit s_receive
