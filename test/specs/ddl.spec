# Changing definitions under open senders and receivers.  One request is waiting.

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
step s_begin	{ BEGIN; }
step s_send		{ SELECT broker.send(client, 'sent') FROM dialog; }
step s_post		{ SELECT broker.post_batch('server', ARRAY['posted']); }
step s_to_new	{ SELECT broker.send(broker.begin_dialog('client', 'new'), 'held'); }
step s_commit	{ COMMIT; }

session reader
step r_begin	{ BEGIN; }
step r_receive
{
	SELECT broker.as_text(message_body) AS body
	FROM broker.receive('requests', top => NULL, max_groups => NULL);
}
step r_await
{
	SELECT broker.as_text(message_body) AS body FROM broker.receive('requests', timeout => '1 min');
}
step r_commit	{ COMMIT; }
step r_rollback	{ ROLLBACK; }

session admin
step begin		{ BEGIN; }
step disable	{ SELECT broker.alter_queue('requests', enabled => false); }
step enable		{ SELECT broker.alter_queue('requests', enabled => true); }
step create		{ SELECT broker.create_service('new', 'requests'); }
step move		{ SELECT broker.alter_service('server', queue => 'replies'); }
step drop		{ SELECT broker.drop_service('server'); }
step drop_all	{ SELECT broker.drop_queue('requests', cascade => true); }
step commit		{ COMMIT; }
step rollback	{ ROLLBACK; }

session monitor
step moved
{
	SELECT broker.as_text(message_body) AS body
	FROM broker.receive('replies', top => NULL, max_groups => NULL);
}
step errors		{ SELECT broker.error_code(message_body) FROM replies; }
step monitor
{
	SELECT (SELECT count(*) FROM requests) AS messages,
		(SELECT is_receive_enabled FROM broker.service_queues WHERE name = 'requests') AS enabled,
		(SELECT count(*) FROM broker.conversation_endpoints) AS endpoints,
		(SELECT count(*) FROM broker.transmission_queue) AS held,
		(SELECT count(*) FROM broker.queue_monitors) AS monitors;
}

# QUE-2: disabling waits for no receiver, and holds up no sender or monitoring query.
# The open reader is stopped at its next receive, and nothing is lost.
permutation r_begin r_receive begin disable s_send monitor commit s_post monitor r_receive r_rollback monitor

# QUE-2: nor does it wait for a sender, whose messages enter the disabled queue.
permutation s_begin s_send disable s_commit r_receive enable r_receive

# DDL-2: a drop waits for senders and receivers, and judges by what they leave unread.
permutation r_receive s_begin s_post drop s_commit r_receive
permutation r_begin r_receive drop r_rollback
permutation r_begin r_receive drop r_commit errors
permutation s_begin s_send drop_all s_commit errors

# Those who come during a drop wait for it, and carry on if it is rolled back.
permutation begin drop_all s_post commit
permutation begin drop_all r_receive commit
permutation begin drop_all s_send rollback r_receive

# DDL-3: messages follow their service, in order, whichever comes first.
permutation s_begin s_send s_post move s_commit moved
permutation begin move s_send commit moved
permutation r_begin r_receive s_send move r_commit moved

# SND-8: a message is delivered though its sender and its service's creator miss each other.
permutation r_receive s_begin s_to_new create s_commit r_await
permutation r_receive begin create s_to_new commit r_await
