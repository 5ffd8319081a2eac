-- The catalog views that the other tests do not go through.
\i test/regress/setup.sql

-- CAT-1
CALL dialog('a', '{one,two}', lifetime => '1 day');
SELECT send(far('a'), 'reply'), begin_conversation_timer(near('a'), '1 h');
SELECT is_initiator, s.name, c.name, state, state_desc, far_service, far_broker_instance = broker_instance(),
       e.principal_id = s.principal_id, lifetime - now() BETWEEN '23 h' AND '24 h',
       dialog_timer - now() BETWEEN '50 min' AND '1 h', send_sequence, receive_sequence, is_system, priority
    FROM conversation_endpoints e JOIN services s USING (service_id) JOIN service_contracts c USING (service_contract_id)
    ORDER BY is_initiator DESC;

-- CAT-1: the counters include what this transaction has just sent.
BEGIN;
SELECT send(near('a'), 'three');
SELECT send_sequence, receive_sequence FROM conversation_endpoints ORDER BY is_initiator DESC;
COMMIT;

-- CAT-1: every state's description.
CALL dialog('started');
CALL dialog('ended', '{one}');
CALL dialog('closed', '{one}');
CALL dialog('refused', '{one}', 'client');
SELECT end_conversation(near('ended')), end_conversation(near('closed')), end_conversation(far('closed'));
SELECT DISTINCT state, state_desc FROM conversation_endpoints ORDER BY 1;

-- CAT-3, CAT-4
SELECT s.name, q.name, q.schema_id::regnamespace, q.principal_id = c.relowner, q.is_enqueue_enabled,
       q.is_poison_message_handling_enabled
    FROM services s JOIN service_queues q ON q.object_id = s.service_queue_id JOIN pg_class c ON c.oid = q.object_id
    ORDER BY 1;

-- CAT-5
SELECT create_xml_schema_collection('shapes', ARRAY[
    '<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="circle"/></schema>']);
SELECT create_message_type('shape', 'valid_xml', 'shapes');
SELECT t.name, validation, validation_desc, c.name, t.principal_id = to_regrole(quote_ident(current_user))
    FROM service_message_types t JOIN xml_schema_collections c USING (xml_collection_id);
SELECT fails($$ drop_xml_schema_collection('shapes') $$);

-- ACT-2, ACT-7, CAT-9: only a queue with activation or a notification of it has a monitor.
CREATE PROCEDURE reader() LANGUAGE sql AS '';
SELECT create_queue('activated', activation => 'reader'), create_queue('announced'),
       create_queue('paused', activation => 'reader', activation_enabled => false);
SELECT create_event_notification('n', 'announced', 'queue_activation', channel => 'c');
SELECT queue_id::regclass, state, last_activated_time, tasks_waiting FROM queue_monitors ORDER BY queue_name;

\i test/regress/teardown.sql
