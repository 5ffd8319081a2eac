\set ECHO none
-- What the pg_regress tests share: two services, and ways to show results without random ids.
-- A test includes this first, and teardown.sql last.

\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
\pset null (null)
\set SHOW_CONTEXT never

CREATE SCHEMA regress;
GRANT USAGE, CREATE ON SCHEMA regress TO PUBLIC;
SET search_path = regress, broker;

-- Stale estimates from an earlier test would have small queries compiled.
SET jit = off;

-- Many tests roll receives back, which must not set their messages aside.
DO $$
BEGIN
    PERFORM create_queue('client_queue', on_poison => 'ignore');
    PERFORM create_queue('server_queue', on_poison => 'ignore');
    PERFORM create_service('client', 'client_queue', '{}');
    PERFORM create_service('server', 'server_queue');
END
$$;

-- Runs a statement, and returns "ok" or its error.
CREATE FUNCTION try(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    EXECUTE statement;
    RETURN 'ok';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN regexp_replace(
        concat(SQLSTATE, ': ', SQLERRM,
               E'\n  DETAIL: ' || nullif(detail, ''), E'\n  HINT: ' || nullif(hint, '')),
        '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}', '<id>', 'g');
END
$$;

CREATE FUNCTION fails(call text) RETURNS text RETURN try('SELECT ' || call);

-- Waits for something that a worker does.
CREATE PROCEDURE await(condition text) LANGUAGE plpgsql AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + '60 s';
    holds bool;
BEGIN
    LOOP
        EXECUTE 'SELECT ' || condition INTO holds;
        EXIT WHEN holds;
        IF clock_timestamp() > deadline THEN
            RAISE 'timed out waiting for %', condition;
        END IF;
        COMMIT;
        PERFORM pg_sleep(0.005);
    END LOOP;
END
$$;

-- Dialogs go by labels: near('a') is the initiator's handle, and far('a') the target's.
CREATE TABLE dialogs (label text PRIMARY KEY, handle uuid NOT NULL, conversation_id uuid NOT NULL);

CREATE FUNCTION near(label text) RETURNS uuid
    RETURN (SELECT handle FROM dialogs d WHERE d.label = near.label);

CREATE FUNCTION far(label text) RETURNS uuid
    RETURN (SELECT conversation_handle FROM dialogs d JOIN conversation_endpoints USING (conversation_id)
            WHERE d.label = far.label AND NOT is_initiator);

CREATE FUNCTION group_of(handle uuid) RETURNS uuid
    RETURN (SELECT conversation_group_id FROM conversation_endpoints WHERE conversation_handle = handle);

-- Begins a dialog and sends it the bodies.
CREATE PROCEDURE dialog(
    label text, bodies text[] = '{}', to_service text = 'server', contract text = 'DEFAULT',
    from_service text = 'client', lifetime interval = NULL, related_conversation uuid = NULL,
    related_group uuid = NULL, broker_instance uuid = NULL) LANGUAGE plpgsql AS $$
DECLARE
    handle uuid := begin_dialog(from_service, to_service, contract, lifetime, related_conversation,
                                related_group, broker_instance);
BEGIN
    INSERT INTO dialogs
        SELECT label, handle, conversation_id FROM conversation_endpoints WHERE conversation_handle = handle;
    PERFORM send(handle, body) FROM unnest(bodies) body;
END
$$;

-- The states of a dialog's initiator and target, with "--" for an endpoint that does not exist.
CREATE FUNCTION states(label text) RETURNS text
    RETURN (SELECT coalesce(min(state) FILTER (WHERE is_initiator), '--') || ' ' ||
                   coalesce(min(state) FILTER (WHERE NOT is_initiator), '--')
            FROM dialogs d JOIN conversation_endpoints USING (conversation_id) WHERE d.label = states.label);

CREATE FUNCTION brief(message_type text, body bytea) RETURNS text
    RETURN CASE message_type WHEN error_type() THEN format('Error(%s)', error_code(body))
                             WHEN end_dialog_type() THEN 'EndDialog'
                             WHEN timer_type() THEN 'DialogTimer'
                             ELSE coalesce(as_text(body), '(no body)') END;

-- What one receive returns, on one line.  By default that is everything in the queue.
CREATE FUNCTION take(
    queue regclass, top int = NULL, max_groups int = NULL,
    conversation uuid = 'ffffffff-ffff-ffff-ffff-ffffffffffff',
    conversation_group uuid = 'ffffffff-ffff-ffff-ffff-ffffffffffff') RETURNS text
    RETURN (SELECT coalesce(string_agg(brief(message_type_name, message_body), ' '), '(nothing)')
            FROM receive(queue, top, '0', conversation, conversation_group, max_groups));

GRANT ALL ON dialogs TO PUBLIC;
\set ECHO all
