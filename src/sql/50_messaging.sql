-- A default of 'ffffffff-ffff-ffff-ffff-ffffffffffff' means "any", so that NULL can be refused.

CREATE FUNCTION broker.begin_dialog(
    from_service text, to_service text, contract text = 'DEFAULT', lifetime interval = NULL,
    related_conversation uuid = NULL, related_group uuid = NULL, broker_instance uuid = NULL)
    RETURNS uuid AS 'MODULE_PATHNAME', 'broker_begin_dialog'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.begin_dialog IS 'begin a dialog and return the initiator''s handle';

CREATE FUNCTION broker.send(
    conversation uuid, body anycompatible = NULL::bytea, message_type text = 'DEFAULT')
    RETURNS void AS 'MODULE_PATHNAME', 'broker_send'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.send IS 'send a message on a dialog';

CREATE FUNCTION broker.send_batch(
    conversation uuid, bodies anycompatiblearray, message_type text = 'DEFAULT')
    RETURNS void AS 'MODULE_PATHNAME', 'broker_send_batch'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.send_batch IS 'send a message for each element of an array';

CREATE FUNCTION broker.multicast(
    conversations uuid[], body anycompatible = NULL::bytea, message_type text = 'DEFAULT')
    RETURNS void AS 'MODULE_PATHNAME', 'broker_multicast'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.multicast IS 'send one message on several dialogs, all or none';

CREATE FUNCTION broker.end_conversation(
    conversation uuid, error_code int = NULL, description text = NULL, cleanup bool = false)
    RETURNS void AS 'MODULE_PATHNAME', 'broker_end_conversation'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.end_conversation IS 'end this side of a dialog';

CREATE FUNCTION broker.get_transmission_status(conversation uuid)
    RETURNS text AS 'MODULE_PATHNAME', 'broker_get_transmission_status'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.get_transmission_status IS
    'why a dialog''s messages are held; empty if none is';

CREATE FUNCTION broker.move_conversation(conversation uuid, to_group uuid)
    RETURNS void AS 'MODULE_PATHNAME', 'broker_move_conversation'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.move_conversation IS 'move this end of a dialog to another group';

CREATE FUNCTION broker.begin_conversation_timer(conversation uuid, timeout interval)
    RETURNS void AS 'MODULE_PATHNAME', 'broker_begin_conversation_timer'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.begin_conversation_timer IS
    'queue a timer message for this end of the dialog after the timeout';

CREATE FUNCTION broker.post(
    service text, body anycompatible = NULL::bytea, message_type text = 'DEFAULT',
    key text = NULL, tag text = NULL, headers jsonb = NULL, priority int = NULL)
    RETURNS uuid AS 'MODULE_PATHNAME', 'broker_post'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.post IS 'post a one-way message and return its id';

CREATE FUNCTION broker.post_batch(
    service text, bodies anycompatiblearray, message_type text = 'DEFAULT', key text = NULL,
    tag text = NULL, headers jsonb = NULL, priority int = NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'broker_post_batch'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.post_batch IS 'post a message for each element of an array';

CREATE FUNCTION broker.capture()
    RETURNS trigger AS 'MODULE_PATHNAME', 'broker_capture'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.capture IS
    'post each change to a table: capture(service [, key column ...])';

CREATE FUNCTION broker.receive_support(internal)
    RETURNS internal AS 'MODULE_PATHNAME', 'broker_receive_support'
    LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION broker.receive_support IS
    'internal: refuse a WHERE or LIMIT that could drop received messages';

CREATE FUNCTION broker.receive(
    queue regclass, top int = 1, timeout interval = '0',
    conversation uuid = 'ffffffff-ffff-ffff-ffff-ffffffffffff',
    conversation_group uuid = 'ffffffff-ffff-ffff-ffff-ffffffffffff', max_groups int = 1)
    RETURNS SETOF broker.message AS 'MODULE_PATHNAME', 'broker_receive'
    LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 10 SUPPORT broker.receive_support;
COMMENT ON FUNCTION broker.receive IS 'take messages from a queue, locking their groups';

CREATE FUNCTION broker.get_conversation_group(queue regclass, timeout interval = '0')
    RETURNS uuid AS 'MODULE_PATHNAME', 'broker_get_conversation_group'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.get_conversation_group IS
    'lock the next group that has messages, and return its id';

CREATE PROCEDURE broker.wait(queue regclass, timeout interval = NULL, INOUT ready bool = NULL)
    AS 'MODULE_PATHNAME', 'broker_wait' LANGUAGE C;
COMMENT ON PROCEDURE broker.wait IS 'commit, then wait for a message without holding a snapshot';

CREATE FUNCTION broker.redrive(
    queue regclass, message_id uuid = 'ffffffff-ffff-ffff-ffff-ffffffffffff')
    RETURNS bigint AS 'MODULE_PATHNAME', 'broker_redrive'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.redrive IS 'retry dead or held messages now';

CREATE FUNCTION broker.purge(queue regclass)
    RETURNS bigint AS 'MODULE_PATHNAME', 'broker_purge'
    LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION broker.purge IS 'delete the messages that wait in a queue';

