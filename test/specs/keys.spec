# Posts with a key have one reader at a time and keep their order.  Posters never wait.

setup
{
	DO $$ BEGIN PERFORM broker.create_queue('jobs');
	PERFORM broker.create_service('worker', 'jobs'); END $$;
}

teardown
{
	DO $$ BEGIN PERFORM broker.drop_queue('jobs', cascade => true); END $$;
}

# A peek writes the transaction's posts to the queue, which fixes their positions.
session early
step e_begin	{ BEGIN; }
step e_post
{
	SELECT broker.post_batch('worker', ARRAY['early1', 'early2'], key => 'k');
	SELECT count(*) FROM jobs;
}
step e_unkeyed	{ SELECT broker.post_batch('worker', ARRAY['early']); SELECT count(*) FROM jobs; }
step e_commit	{ COMMIT; }

session poster
step p_post		{ SELECT broker.post_batch('worker', ARRAY['k1', 'k2', 'k3'], key => 'k'); }
step p_urgent	{ SELECT broker.post_batch('worker', ARRAY['urgent'], key => 'k', priority => 10); }
step p_other	{ SELECT broker.post_batch('worker', ARRAY['other'], key => 'other'); }
step p_unkeyed	{ SELECT broker.post_batch('worker', ARRAY['u1', 'u2', 'u3']); }

session first
step f_begin	{ BEGIN; }
step f_one		{ SELECT broker.as_text(message_body) AS body FROM broker.receive('jobs'); }
step f_all
{
	SELECT broker.as_text(message_body) AS body FROM broker.receive('jobs', top => NULL);
}
step f_commit	{ COMMIT; }
step f_rollback	{ ROLLBACK; }

session second
step s_all
{
	SELECT broker.as_text(message_body) AS body FROM broker.receive('jobs', top => NULL);
}
step s_await
{
	SELECT broker.as_text(message_body) AS body
	FROM broker.receive('jobs', top => NULL, timeout => '1 min');
}
step s_group
{
	SELECT broker.as_text(message_body) AS body
	FROM broker.receive('jobs', top => NULL, conversation_group => (SELECT conversation_group_id
	FROM jobs LIMIT 1));
}
step s_peek		{ SELECT message_text FROM jobs ORDER BY queuing_order; }

# LCK-3: a key's first reader creates its group.  A second skips it without waiting.
permutation p_post p_other f_begin f_one s_all s_all f_commit s_all

# LCK-3: one that names the group waits for its creator, whichever way that ends.
permutation p_post f_begin f_one s_group f_commit
permutation p_post f_begin f_one s_group f_rollback

# LCK-2, RCV-1: a held key takes new posts, and not even an urgent one overtakes a rollback.
permutation p_post f_begin f_all p_urgent s_all f_rollback s_await

# A late commit puts messages ahead of those that a reader holds, yet admits no second reader.
permutation e_begin e_post p_post f_begin f_one e_commit s_all f_commit s_all

# A late commit is found although readers have drained the queue beyond it.
permutation e_begin e_post p_post s_all s_all e_commit s_all
permutation e_begin e_unkeyed p_unkeyed s_all s_all e_commit s_all

# It is found as well after readers have come to skip the key's consumed rows.
permutation e_begin e_post p_urgent p_urgent p_urgent p_urgent s_all p_urgent s_all e_commit s_all

# RCV-1: readers share the posts that have no key, and a rollback restores their order.
permutation p_unkeyed f_begin f_one s_all f_commit s_peek
permutation p_unkeyed f_begin f_one p_unkeyed f_rollback s_peek
