# Conversation group locks.  Dialogs a and b each have two requests waiting.

setup
{
	SELECT broker.create_queue('replies'), broker.create_queue('requests');
	SELECT broker.create_service('client', 'replies'), broker.create_service('server', 'requests');
	CREATE TABLE dialog (name text, client uuid, server uuid, server_group uuid);
	INSERT INTO dialog SELECT name, broker.begin_dialog('client', 'server')
		FROM unnest(ARRAY['a', 'b']) name;
	SELECT broker.send_batch(client, ARRAY[name || 1, name || 2]) FROM dialog ORDER BY name;
	UPDATE dialog SET server = conversation_handle, server_group = conversation_group_id
		FROM requests WHERE message_text = name || 1;
	CREATE FUNCTION dialog(text) RETURNS dialog LANGUAGE sql
		AS 'SELECT * FROM dialog WHERE name = $1';
}

teardown
{
	SELECT broker.drop_queue(name, if_exists => true, cascade => true)
		FROM unnest(ARRAY['replies', 'requests']) name;
	DROP TABLE dialog CASCADE;
}

session holder
setup			{ BEGIN; SET LOCAL deadlock_timeout = '10 min'; }
step h_receive	{ SELECT broker.as_text(message_body) AS body FROM broker.receive('requests'); }
step h_get
{
	SELECT name FROM broker.get_conversation_group('requests') id JOIN dialog ON server_group = id;
}
step h_send_a	{ SELECT broker.send((dialog('a')).server, 'from holder'); }
step h_send_b	{ SELECT broker.send((dialog('b')).server, 'from holder'); }
step h_timer_a	{ SELECT broker.begin_conversation_timer((dialog('a')).server, '1 day'); }
step h_relate_a
{
	SELECT broker.begin_dialog('server', 'client', related_conversation => (dialog('a')).server)
		IS NOT NULL AS begun;
}
step h_end_a	{ SELECT broker.end_conversation((dialog('a')).server); }
step h_save		{ SAVEPOINT s; }
step h_undo		{ ROLLBACK TO s; }
step h_commit	{ COMMIT; }
step h_rollback	{ ROLLBACK; }

session other
step o_begin	{ BEGIN; SET LOCAL deadlock_timeout = '10 ms'; }
step o_receive
{
	SELECT broker.as_text(message_body) AS body FROM broker.receive('requests', top => NULL);
}
step o_get
{
	SELECT name FROM broker.get_conversation_group('requests') id JOIN dialog ON server_group = id;
}
step o_handle_a
{
	SELECT broker.as_text(message_body) AS body
	FROM broker.receive('requests', top => NULL, conversation => (dialog('a')).server);
}
step o_group_a
{
	SELECT broker.as_text(message_body) AS body
	FROM broker.receive('requests', top => NULL, conversation_group => (dialog('a')).server_group);
}
step o_send_a	{ SELECT broker.send((dialog('a')).server, 'from other'); }
step o_timer_a	{ SELECT broker.begin_conversation_timer((dialog('a')).server, '1 day'); }
step o_relate_a
{
	SELECT broker.begin_dialog('server', 'client', related_group => (dialog('a')).server_group)
		IS NOT NULL AS begun;
}
step o_end_a	{ SELECT broker.end_conversation((dialog('a')).server); }
step o_replies
{
	SELECT message_text, message_sequence_number FROM replies ORDER BY queuing_order;
}
step o_wait		{ CALL broker.wait('requests', '0'); }
step o_rollback	{ ROLLBACK; }

# LCK-1, LCK-3: each of these locks group a, so another reader skips it until the commit.
permutation h_receive o_receive o_receive h_commit o_receive
permutation h_get o_get h_commit o_get
permutation h_send_a o_get h_commit o_get
permutation h_timer_a o_get h_commit o_get
permutation h_relate_a o_get h_commit o_get

# LCK-3: the holder is given its own group again, and may collect more.
permutation h_receive h_receive h_receive o_receive h_commit o_receive

# LCK-3: a statement that names the handle or the group waits for it.
permutation h_receive o_handle_a h_commit
permutation h_receive o_group_a h_rollback
permutation h_receive o_timer_a h_commit
permutation h_receive o_relate_a h_commit
permutation h_receive o_end_a h_commit

# DLG-7: senders on one handle are numbered in the order that they held its group.
permutation h_send_a o_send_a h_commit o_replies
permutation h_send_a o_send_a h_rollback o_replies

# LCK-3: such waits can deadlock.  The victim's messages go back.
permutation h_receive o_begin o_receive h_send_b(o_send_a) o_send_a(*) o_rollback h_commit o_replies

# LCK-4: rolling back to a savepoint returns the messages, and frees a lock taken after it.
permutation h_save h_receive o_handle_a h_undo h_commit

# LCK-4: a lock taken before the savepoint survives.
permutation h_receive h_save h_receive h_undo o_handle_a h_commit

# It survives an END that is rolled back too, so that a waiter is not told of work.
permutation h_receive h_save h_end_a h_undo o_receive o_wait h_commit o_wait
