# A partition that is being detached keeps its root's key.

setup
{
	CREATE TABLE root (id int) PARTITION BY RANGE (id);
	CREATE TABLE part PARTITION OF root FOR VALUES FROM (0) TO (9);
	DO $$ BEGIN PERFORM broker.create_queue('changes');
	PERFORM broker.create_service('changes', 'changes'); END $$;
	CREATE TRIGGER capture AFTER INSERT ON root FOR EACH ROW EXECUTE FUNCTION broker.capture('changes');
}

teardown
{
	DROP TABLE root, part;
	DO $$ BEGIN PERFORM broker.drop_queue('changes', cascade => true); END $$;
}

session writer
step begin	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM root; }
step insert	{ INSERT INTO root VALUES (1); }
step commit	{ COMMIT; }
step keys	{ SELECT key FROM changes; }

session detacher
step detach	{ ALTER TABLE root DETACH PARTITION part CONCURRENTLY; }

permutation begin detach insert commit keys
