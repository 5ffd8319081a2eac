# Copies of one post that enter a queue in overlapping transactions get different ids.
# The copy for "relay" is a dead letter without a queue, and redrive sends it on to "stayer".

setup
{
	DO $$ BEGIN
		PERFORM broker.create_queue('here'), broker.create_queue('there'),
				broker.create_topic('news'), broker.create_topic('relay');
		PERFORM broker.create_service('stayer', 'here'), broker.create_service('mover', 'there'),
				broker.subscribe('news', 'mover'), broker.subscribe('news', 'relay', filter => '$.body.n'),
				broker.subscribe('relay', 'stayer');
		PERFORM broker.post('news', '\xff'::bytea);
	END $$;
}

teardown
{
	DO $$ BEGIN
		PERFORM broker.drop_topic('news'), broker.drop_topic('relay'),
				broker.drop_queue('here', cascade => true), broker.drop_queue('there', cascade => true);
	END $$;
}

session arrival
step a_begin	{ BEGIN; }
step a_redrive	{ SELECT broker.redrive('broker.transmission_queue'); }
step a_commit	{ COMMIT; }

session mover
step m_begin	{ BEGIN; }
step m_move		{ SELECT broker.alter_service('mover', 'here'); }
step m_commit	{ COMMIT; }
step m_ids		{ SELECT count(*), count(DISTINCT message_id) AS ids FROM here; }

permutation a_begin a_redrive m_move a_commit m_ids
permutation m_begin m_move a_redrive m_commit m_ids
