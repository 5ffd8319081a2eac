# A half message that was given up on is settled once, whoever else is at its dead letter.

setup
{
	DO $$ BEGIN PERFORM broker.create_queue('jobs'); PERFORM broker.create_service('worker', 'jobs'); END $$;
	CREATE TABLE half AS
		SELECT broker.post_half('worker', 'half', 'worker', check_after => '0', max_checks => 0) AS id;
}

teardown
{
	DROP TABLE half;
	DO $$ BEGIN PERFORM broker.drop_queue('jobs', cascade => true); END $$;
}

session first
step given_up
{
	DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM broker.dead_letters WHERE service_name = 'worker') LOOP
		PERFORM pg_sleep(0.005); END LOOP; END $$;
}
step f_begin	{ BEGIN; }
step f_settle	{ SELECT broker.commit_half(id) FROM half; }
step f_discard	{ SELECT broker.discard('jobs', id) FROM half; }
step f_commit	{ COMMIT; }
step f_rollback	{ ROLLBACK; }

session second
step s_settle	{ SELECT broker.commit_half(id) FROM half; }
step s_undo		{ SELECT broker.rollback_half(id) FROM half; }
step s_discard	{ SELECT broker.discard('jobs', id) FROM half; }
step s_redrive	{ SELECT broker.redrive('jobs'); }
step s_receive	{ SELECT broker.as_text(message_body) AS body FROM broker.receive('jobs', 9); }

permutation given_up f_begin f_settle s_redrive s_settle f_commit s_receive
permutation given_up f_begin f_settle s_settle f_rollback s_receive
permutation given_up f_begin f_settle s_undo f_commit s_receive
permutation given_up f_begin f_settle s_discard f_commit s_receive
permutation given_up f_begin f_discard s_settle f_commit s_receive
permutation given_up f_begin f_discard s_settle f_rollback s_receive
