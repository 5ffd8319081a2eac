-- Transact-SQL's receive loop with TRY and CATCH, in PL/pgSQL.
--
-- PL/pgSQL cannot COMMIT inside a block that has an EXCEPTION clause. So the receive comes
-- before that block and the COMMIT after it. An error undoes only the block: the message
-- stays received, and the failure is recorded in the same commit.
--
--   psql -f examples/try_catch_loop.sql    (in a database that has the extension)
--   psql -c 'TABLE try_catch_loop.deposits' -c 'TABLE try_catch_loop.failures'

CREATE SCHEMA try_catch_loop;
SET search_path = try_catch_loop;

CREATE TABLE deposits (amount numeric NOT NULL CHECK (amount > 0));
CREATE TABLE failures (body bytea, code text NOT NULL, message text NOT NULL);

CREATE PROCEDURE take_deposits() LANGUAGE plpgsql AS $$
DECLARE
    m broker.message;
BEGIN
    LOOP
        SELECT * INTO m FROM broker.receive('bank_queue', timeout => '1 s');
        EXIT WHEN NOT FOUND;

        IF m.message_type_name IN (broker.end_dialog_type(), broker.error_type()) THEN
            PERFORM broker.end_conversation(m.conversation_handle);
        ELSE
            BEGIN
                INSERT INTO deposits VALUES (broker.as_text(m.message_body)::numeric);
                PERFORM broker.end_conversation(m.conversation_handle);
            EXCEPTION
                -- Errors that a retry may cure, such as a deadlock, are left to end the
                -- procedure. That puts the message back, and the procedure is called again.
                WHEN data_exception OR integrity_constraint_violation THEN
                    INSERT INTO failures VALUES (m.message_body, SQLSTATE, SQLERRM);
                    PERFORM broker.end_conversation(m.conversation_handle, 1, left(SQLERRM, 3000));
            END;
        END IF;
        COMMIT;
    END LOOP;
END $$;

-- The initiator expects no reply. Its reader ends each dialog, and notes any Error in
-- broker.activation_errors.
CREATE FUNCTION ignore_message(m broker.message) RETURNS void LANGUAGE sql AS '';

DO $$
DECLARE
    amount text;
BEGIN
    PERFORM broker.create_queue('bank_queue', activation => 'take_deposits');
    PERFORM broker.create_service('bank', 'bank_queue');
    PERFORM broker.create_queue('teller_queue', activation => 'ignore_message');
    PERFORM broker.create_service('teller', 'teller_queue');

    FOREACH amount IN ARRAY ARRAY['10', 'ten', '-5', '20'] LOOP
        PERFORM broker.send(broker.begin_dialog('teller', 'bank'), amount);
    END LOOP;
END $$;
