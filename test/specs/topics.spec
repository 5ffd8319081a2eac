# Publishers wait neither for subscribers nor for one another.

setup
{
	DO $$ BEGIN
		PERFORM broker.create_topic('news'), broker.create_topic('sport');
		PERFORM broker.create_queue(name || '_queue'), broker.create_service(name, name || '_queue'),
				broker.subscribe('news', name)
		FROM unnest(ARRAY['slow', 'quick']) name;
	END $$;
}

teardown
{
	DO $$ BEGIN
		PERFORM broker.drop_topic('news'), broker.drop_topic('sport'),
				broker.drop_queue('slow_queue', true, true), broker.drop_queue('quick_queue', true, true);
	END $$;
}

session publisher
step p_begin	{ BEGIN; }
step p_one		{ SELECT broker.post('news', 'one', key => 'k') IS NOT NULL AS heard; }
step p_two		{ SELECT broker.post('news', 'two', key => 'k') IS NOT NULL AS heard; }
step p_link		{ SELECT broker.subscribe('sport', 'news'); }
step p_commit	{ COMMIT; }

session slow
step s_begin	{ BEGIN; }
step s_receive	{ SELECT broker.as_text(message_body) AS body FROM broker.receive('slow_queue', 9); }
step s_disable	{ SELECT broker.alter_queue('slow_queue', enabled => false); }
step s_peek		{ SELECT message_text FROM slow_queue; }
step s_leave	{ SELECT broker.unsubscribe('news', 'slow'); }
step s_drop		{ DO $$ BEGIN PERFORM broker.drop_queue('slow_queue', cascade => true); END $$; }
step s_move		{ SELECT broker.alter_service('quick', 'slow_queue'); }
step s_ids		{ SELECT count(*), count(DISTINCT message_id) AS ids FROM slow_queue; }
step s_link		{ SELECT broker.subscribe('news', 'sport'); }
step s_commit	{ COMMIT; }

session quick
step q_post		{ SELECT broker.post('news', 'other', key => 'k') IS NOT NULL AS heard; }
step q_receive	{ SELECT broker.as_text(message_body) AS body FROM broker.receive('quick_queue', 9); }

# A subscriber that sits on a key, or is disabled, delays no other.
permutation p_one s_begin s_receive p_two q_receive s_commit s_receive
permutation s_disable p_one q_receive s_peek

# The copies appear together.
permutation p_begin p_one q_post q_receive s_receive p_commit q_receive s_receive

# Leaving counts from its commit.
permutation s_begin s_leave p_one s_commit p_two s_receive q_receive

# A subscriber that is dropped under a publisher costs the others nothing.
permutation s_begin s_drop p_one s_commit q_receive

# Copies get different ids, though their services came to share a queue during the post.
permutation s_begin s_move p_one s_commit s_ids
permutation p_begin p_one s_move p_commit s_ids

# Two transactions cannot each make half of a cycle.
permutation p_begin p_link s_link p_commit
