\set ECHO none
-- Leaves the database as setup.sql found it.  Prints only what could not be removed.

RESET ROLE;
SET client_min_messages = warning;
DO $$
BEGIN
    PERFORM drop_priority(name) FROM conversation_priorities;
    PERFORM drop_route(name) FROM routes WHERE name <> 'AutoCreatedLocal';
    PERFORM create_route('AutoCreatedLocal', if_not_exists => true);
    PERFORM new_broker();
    PERFORM discard('transmission_queue', message_id) FROM dead_letter WHERE queue_id = 0;
END
$$;
DROP SCHEMA regress CASCADE;
DO $$
BEGIN
    PERFORM drop_contract(name) FROM service_contracts WHERE service_contract_id >= 100;
    PERFORM drop_message_type(name) FROM service_message_types WHERE message_type_id >= 100;
    PERFORM drop_xml_schema_collection(name) FROM xml_schema_collections;
END
$$;
SELECT 'left behind', name FROM service_def UNION ALL SELECT 'left behind', relation::text FROM queue_def;
\set ECHO all
