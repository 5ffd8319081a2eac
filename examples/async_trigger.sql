-- An asynchronous trigger: the write marks its row "pending" and returns, and a handler
-- does the slow part in the background.
--
--   psql -f examples/async_trigger.sql    (in a database that has the extension)
--   psql -c 'TABLE async_trigger.documents'

CREATE SCHEMA async_trigger;
SET search_path = async_trigger;

CREATE TABLE documents (
    id     int PRIMARY KEY,
    body   text NOT NULL,
    status text NOT NULL,
    words  tsvector
);

-- The key keeps two readers from working on one document at once.
CREATE FUNCTION request_indexing() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.status := 'pending';
    PERFORM broker.post('indexer', NEW.id, key => NEW.id::text);
    RETURN NEW;
END $$;

-- "OF body" keeps the handler's own update from firing it again.
CREATE TRIGGER request_indexing BEFORE INSERT OR UPDATE OF body ON documents
    FOR EACH ROW EXECUTE FUNCTION request_indexing();

-- It reads the row as it is now, so a run of edits is indexed once, and a deleted row not at all.
CREATE FUNCTION index_document(m broker.message) RETURNS void LANGUAGE sql AS $$
    UPDATE documents SET words = to_tsvector('english', body), status = 'done'
    WHERE id = broker.as_text(m.message_body)::int AND status = 'pending'
$$;

DO $$
BEGIN
    PERFORM broker.create_queue('indexer_queue', activation => 'index_document', max_readers => 2);
    PERFORM broker.create_service('indexer', 'indexer_queue');
END $$;

INSERT INTO documents (id, body) VALUES (1, 'Warming the teapot'), (2, 'Pouring the tea')
RETURNING id, status;
