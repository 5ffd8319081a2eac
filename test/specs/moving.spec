# Dialogs entering and leaving groups.  Dialogs a and b each have two requests waiting.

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

session mover
setup			{ BEGIN; }
step m_a_to_b
{
	SELECT broker.move_conversation((dialog('a')).server, (dialog('b')).server_group);
}
step m_b_to_a
{
	SELECT broker.move_conversation((dialog('b')).server, (dialog('a')).server_group);
}
step m_relate
{
	SELECT broker.begin_dialog('client', 'server',
		related_group => '00000000-0000-4000-8000-000000000001') IS NOT NULL AS begun;
}
step m_commit	{ COMMIT; }
step m_rollback	{ ROLLBACK; }

# RCV-3 leaves the order of equal conversations open, so the bodies are sorted.
session reader
step r_begin	{ BEGIN; }
step r_one		{ SELECT broker.as_text(message_body) AS body FROM broker.receive('requests'); }
step r_all
{
	SELECT broker.as_text(message_body) AS body
	FROM broker.receive('requests', top => NULL) ORDER BY 1;
}
step r_handle_a
{
	SELECT broker.as_text(message_body) AS body,
		conversation_group_id = (dialog('b')).server_group AS in_b
		FROM broker.receive('requests', conversation => (dialog('a')).server);
}
step r_commit	{ COMMIT; }

session other
step o_send_a	{ SELECT broker.send((dialog('a')).client, 'a3'); }
step o_all
{
	SELECT broker.as_text(message_body) AS body
	FROM broker.receive('requests', top => NULL) ORDER BY 1;
}
step o_relate
{
	SELECT broker.begin_dialog('client', 'server',
		related_group => '00000000-0000-4000-8000-000000000001') IS NOT NULL AS begun;
}
step o_intrude
{
	SELECT broker.begin_dialog('server', 'client',
		related_group => '00000000-0000-4000-8000-000000000001') IS NOT NULL AS begun;
}
step o_members
{
	SELECT g.service_name, count(*) FROM broker.conversation_groups g
	JOIN broker.conversation_endpoints USING (conversation_group_id)
	WHERE conversation_group_id = '00000000-0000-4000-8000-000000000001' GROUP BY 1;
}

# LCK-1, LCK-2, MOV-1: MOVE locks both groups, and a message sent meanwhile moves too.
permutation m_a_to_b r_all o_send_a m_commit r_all
permutation m_a_to_b r_all m_rollback r_all r_all

# LCK-1: it waits for a reader of either group.
permutation r_begin r_one m_a_to_b r_commit m_commit r_all
permutation r_begin r_one m_b_to_a r_commit m_commit r_all

# LCK-3: a reader that waited for the old group comes away holding the new one.
permutation m_a_to_b r_begin r_handle_a m_commit o_all r_commit o_all

# DLG-4: two dialogs that name one new group share it, whatever becomes of its creator.
permutation m_relate o_relate m_commit o_members
permutation m_relate o_relate m_rollback o_members

# DLG-4: it belongs to the service whose creation of it commits.
permutation m_relate o_intrude m_commit o_members
permutation m_relate o_intrude m_rollback o_members
