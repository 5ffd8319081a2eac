# Posts that share rows are cancelled, and leases of one batch acked, without waiting for each other.

setup
{
	DO $$ BEGIN PERFORM broker.create_queue('q', on_poison => 'ignore');
	PERFORM broker.create_service('s', 'q'); END $$;
	CREATE TABLE posts AS SELECT body, broker.post('s', body, key => left(body, 1)) AS id
	FROM unnest(ARRAY['a1', 'a2', 'a3', 'b1', 'b2']) body;
	CREATE FUNCTION cancel(text) RETURNS bool RETURN (SELECT broker.cancel('q', id) FROM posts WHERE body = $1);
	CREATE FUNCTION ack(text) RETURNS bool RETURN (SELECT broker.ack('q', id, 0) FROM posts WHERE body = $1);
}

teardown
{
	DROP FUNCTION cancel, ack;
	DROP TABLE posts;
	DO $$ BEGIN PERFORM broker.drop_queue('q', cascade => true); END $$;
}

session first
step f_begin	{ BEGIN; }
step f_a1		{ SELECT cancel('a1'); }
step f_b1		{ SELECT cancel('b1'); }
step f_ack_a1	{ SELECT ack('a1'); }
step f_ack_b1	{ SELECT ack('b1'); }
step f_take		{ SELECT broker.as_text(message_body) FROM broker.receive('q'); }
step f_commit	{ COMMIT; }
step f_rollback	{ ROLLBACK; }

session second
step s_begin	{ BEGIN; }
step s_a1		{ SELECT cancel('a1'); }
step s_a2		{ SELECT cancel('a2'); }
step s_b2		{ SELECT cancel('b2'); }
step s_ack_a2	{ SELECT ack('a2'); }
step s_ack_b2	{ SELECT ack('b2'); }
step s_commit	{ COMMIT; }

session reader
step lease		{ SELECT count(*) FROM broker.lease('q', '1 h', NULL, max_groups => NULL); }
step look
{
	SELECT (SELECT string_agg(message_text, ' ') FROM q) AS peeked, depth,
		   (SELECT count(*) FROM broker.check_queue('q')) AS faults
	FROM broker.queue_stats WHERE queue = 'q'::regclass;
}
step take
{
	SELECT string_agg(broker.as_text(message_body), ' ') AS taken FROM broker.receive('q', NULL, max_groups => NULL);
}

# In opposite orders.  Between them they empty the second row.
permutation f_begin s_begin f_a1 s_b2 f_b1 s_a2 take f_commit s_commit look take look
permutation f_begin s_begin f_a1 s_b2 f_b1 s_a2 f_rollback s_commit look take look
permutation lease f_begin s_begin f_ack_a1 s_ack_b2 f_ack_b1 s_ack_a2 f_commit s_commit look

# Only one cancel of a post counts.
permutation f_begin f_a1 s_a1 f_commit look
permutation f_begin f_a1 s_a1 f_rollback look

# A transaction receives from a row in which it has cancelled.  A cancel waits for a receiver.
permutation f_begin f_a1 f_take f_commit look
permutation f_begin f_take s_a2 f_commit look
