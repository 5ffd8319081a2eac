# A lease holds its messages and their key between transactions, and attempts fences its end.

setup
{
	DO $$ BEGIN PERFORM broker.create_queue('jobs');
	PERFORM broker.create_service('worker', 'jobs'); END $$;
	CREATE TABLE leased (body text, message_id uuid);
	CREATE FUNCTION hire(top int, duration interval = '1 h', timeout interval = '0')
	RETURNS text LANGUAGE sql AS $$
		WITH new AS (SELECT broker.as_text(message_body) AS body, message_id, attempts
					 FROM broker.lease('jobs', duration, top, timeout)),
			 noted AS (INSERT INTO leased SELECT body, message_id FROM new)
		SELECT string_agg(body || '/' || attempts, ' ') FROM new $$;
	CREATE FUNCTION id(text) RETURNS uuid
		RETURN (SELECT DISTINCT message_id FROM leased WHERE body = $1);
}

teardown
{
	DROP FUNCTION hire, id;
	DROP TABLE leased;
	DO $$ BEGIN PERFORM broker.drop_queue('jobs', cascade => true); END $$;
}

session poster
step post		{ SELECT broker.post_batch('worker', ARRAY['k1', 'k2', 'k3'], key => 'k'); }
step stored
{
	SELECT broker.as_text(message_body) AS body, state FROM broker.find_messages('jobs') ORDER BY 1;
}

session first
step f_begin	{ BEGIN; }
step f_one		{ SELECT hire(1); }
step f_two		{ SELECT hire(2); }
step f_brief	{ SELECT hire(1, '1 ms'); }
step f_ack		{ SELECT broker.ack('jobs', id('k1'), 0); }
step f_nack		{ SELECT broker.nack('jobs', id('k1'), 0); }
step f_extend	{ SELECT broker.extend_lease('jobs', id('k1'), 0, '1 day'); }
step f_commit	{ COMMIT; }
step f_rollback	{ ROLLBACK; }

session second
step s_old		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM jobs; }
step s_all		{ SELECT hire(NULL); }
step s_await	{ SELECT hire(1, timeout => '1 min'); }
step s_ack_k1	{ SELECT broker.ack('jobs', id('k1'), 0); }
step s_ack_k2	{ SELECT broker.ack('jobs', id('k2'), 0); }
step s_ack_own	{ SELECT broker.ack('jobs', id('k1'), 1); }
step s_commit	{ COMMIT; }

# A peek writes the transaction's post to the queue, which fixes its position.
step s_early
{
	BEGIN;
	SELECT broker.post_batch('worker', ARRAY['early'], key => 'k');
	SELECT count(*) FROM jobs;
}

# A worker that has been overtaken can do nothing to the message.
permutation post f_brief s_await f_ack f_nack f_extend stored s_ack_own

# The key is held while its lease is being taken, is out, is being extended and is being ended.
permutation post f_begin f_one s_all f_commit s_all f_begin f_extend s_all f_commit s_all
	f_begin f_ack s_all f_rollback s_all f_ack s_all

# So it is for a reader whose snapshot is older than the lease.
permutation post s_old f_one s_all s_commit

# A late commit puts a message ahead of the leased one, yet admits no second worker.
permutation s_early post f_one s_commit s_all f_nack s_all

# Ackers of one batch do not wait for each other.  Each ack counts once.
permutation post f_two f_begin f_ack s_ack_k2 f_commit stored
permutation post f_two f_begin f_ack s_ack_k2 f_rollback stored
permutation post f_two f_begin f_ack s_ack_k1 f_commit stored
permutation post f_two f_begin f_nack s_ack_k1 f_commit stored
permutation post f_two f_begin f_extend s_ack_k1 f_commit stored
