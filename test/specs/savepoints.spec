# Savepoints around the writing of a transaction's sends, with a reader looking on.
#
# Sends are collected in memory, and written when their transaction peeks.  A
# write inside a savepoint includes those from before it, which must outlive a
# rollback of that savepoint (SND-1), in order and numbered without gaps (DLG-7).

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

session sender
setup			{ BEGIN; }
step before		{ SELECT broker.send(client, 'before') FROM dialog; }
step inside		{ SELECT broker.send(client, 'inside') FROM dialog; }
step after		{ SELECT broker.send(client, 'after') FROM dialog; }
step write		{ SELECT count(*) FROM requests; }
step take
{
	SELECT broker.as_text(message_body) AS body FROM broker.receive('requests', top => 2);
}
step finish		{ SELECT broker.end_conversation(client) FROM dialog; }
step save		{ SAVEPOINT outer_level; }
step undo		{ ROLLBACK TO outer_level; }
step save_inner	{ SAVEPOINT inner_level; }
step keep_inner	{ RELEASE inner_level; }
step commit		{ COMMIT; }

session reader
step receive
{
	SELECT broker.as_text(message_body) AS body, message_sequence_number
	FROM broker.receive('requests', top => NULL);
}
step await
{
	SELECT broker.as_text(message_body) AS body, message_sequence_number
	FROM broker.receive('requests', top => NULL, timeout => '1 min');
}
step send		{ SELECT broker.send(client, 'other') FROM dialog; }

# Rolled back before the write, and after it.
permutation before save inside undo after commit receive
permutation before save inside write receive undo receive after commit receive

# Written in a savepoint that is released: kept once, or undone with the level above.
permutation before save_inner inside write keep_inner receive after commit receive
permutation before save save_inner inside write keep_inner receive undo after commit receive

# LCK-4: the transaction receives its own send, and rolls that back.
permutation before save take undo commit await

# An END writes the sends too.
permutation before save finish undo after commit receive

# LCK-4: a send inside the savepoint holds its group no longer than the savepoint lasts.
permutation save inside write send undo after commit receive
