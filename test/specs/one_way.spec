# Races over one post: duplicates, cancelling, settling and replaying.

setup
{
	DO $$ BEGIN PERFORM broker.create_queue('jobs', history => '1 h');
	PERFORM broker.create_service('worker', 'jobs'); END $$;
	CREATE TABLE ids (label text, id uuid);
	CREATE FUNCTION id(text) RETURNS uuid RETURN (SELECT id FROM ids WHERE label = $1);
}

teardown
{
	DROP FUNCTION id;
	DROP TABLE ids;
	DO $$ BEGIN PERFORM broker.drop_queue('jobs', cascade => true); END $$;
}

session first
step post
{
	INSERT INTO ids SELECT body, broker.post('worker', body, key => 'k')
	FROM unnest(ARRAY['k1', 'k2', 'k3']) body;
}
step post_k4	{ SELECT broker.post_batch('worker', ARRAY['k4'], key => 'k'); }
step half
{
	INSERT INTO ids SELECT 'half', broker.post_half('worker', 'half', 'worker', check_after => '1 h');
}
step f_begin	{ BEGIN; }
step f_save		{ SAVEPOINT attempt; }
step f_undo		{ ROLLBACK TO attempt; }
step f_dedup	{ INSERT INTO ids SELECT 'f', broker.post('worker', 'first', dedup_id => 'd'); }
step f_receive	{ SELECT broker.as_text(message_body) AS body FROM broker.receive('jobs'); }
step f_cancel	{ SELECT broker.cancel('jobs', id('k1')); }
step f_cancel_f	{ SELECT broker.cancel('jobs', id('f')); }
step f_settle	{ SELECT broker.commit_half(id('half')); }
step f_replay	{ SELECT broker.replay('jobs', '-infinity'); }
step f_commit	{ COMMIT; }
step f_rollback	{ ROLLBACK; }

session second
step s_old		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM jobs; }
step s_dedup	{ INSERT INTO ids SELECT 's', broker.post('worker', 'second', dedup_id => 'd'); }
step s_distinct	{ SELECT broker.post('worker', 'distinct', dedup_id => 'e') IS NOT NULL AS posted; }
step s_receive	{ SELECT broker.as_text(message_body) AS body FROM broker.receive('jobs', 9); }
step s_cancel	{ SELECT broker.cancel('jobs', id('k1')); }
step s_cancel_k2	{ SELECT broker.cancel('jobs', id('k2')); }
step s_settle	{ SELECT broker.commit_half(id('half')); }
step s_discard	{ SELECT broker.rollback_half(id('half')); }
step s_replay	{ SELECT broker.replay('jobs', '-infinity'); }
step s_commit	{ COMMIT; }
step same_id	{ SELECT id('f') = id('s') AS same; }

# Only a duplicate waits for a poster.  It posts if the first does not, and sees past its snapshot.
permutation f_begin f_dedup s_distinct s_dedup f_commit same_id s_receive
permutation f_begin f_dedup s_dedup f_rollback s_receive
permutation f_begin f_save f_dedup s_dedup f_undo f_commit s_receive
permutation s_old f_dedup s_dedup s_commit same_id s_receive

# A duplicate waits for the outcome of a cancel.
permutation f_dedup f_begin f_cancel_f s_dedup f_commit same_id s_receive
permutation f_dedup f_begin f_cancel_f s_dedup f_rollback same_id s_receive

# A post is received or cancelled, never both.  Its neighbours in the row stay, and in order.
permutation post f_begin f_receive s_cancel f_commit s_receive
permutation post f_begin f_receive s_cancel f_rollback s_receive
permutation post f_begin f_receive s_cancel_k2 f_commit s_receive
permutation post post_k4 f_begin f_cancel s_receive f_commit s_receive
permutation post post_k4 f_begin f_cancel s_receive f_rollback s_receive
permutation post f_begin f_cancel s_cancel f_commit s_receive

# A half message is settled once.
permutation half f_begin f_settle s_settle f_commit s_receive
permutation half f_begin f_settle s_discard f_commit s_receive
permutation half f_begin f_settle s_settle f_rollback s_receive
permutation half f_begin f_settle s_discard f_rollback s_receive

# A message is replayed once.
permutation post s_receive f_begin f_replay s_replay f_commit s_receive
