-- Creating, altering and dropping message types, contracts and services.
\i test/regress/setup.sql

-- MSG-4: the built-in type and contract exist, and cannot be changed.
SELECT validation_desc FROM service_message_types WHERE name = 'DEFAULT';
SELECT message_type_name, is_sent_by_initiator, is_sent_by_target
    FROM service_contract_message_usages WHERE service_contract_name = 'DEFAULT';
SELECT fails($$ alter_message_type('DEFAULT', 'json') $$);
SELECT fails($$ drop_message_type(error_type(), cascade => true) $$);
SELECT fails($$ drop_contract('DEFAULT', cascade => true) $$);

-- MSG-1, CAT-5
SELECT create_message_type('ask'), create_message_type('answer', 'json'),
       create_message_type('ping', 'empty'), create_message_type('page', 'well_formed_xml');
SELECT name, validation, validation_desc FROM service_message_types
    WHERE name IN ('ask', 'answer', 'ping', 'page') ORDER BY name;
SELECT fails($$ create_message_type('ask') $$);
SELECT fails($$ create_message_type(NULL) $$);
SELECT fails($$ create_message_type('x', NULL) $$);
SELECT fails($$ create_message_type('x', 'yaml') $$);
SELECT fails($$ create_message_type('x', 'valid_xml') $$);
SELECT fails($$ create_message_type('x', 'valid_xml', 'missing') $$);

-- if_not_exists keeps the old definition, and warns only if it differs.
SELECT create_message_type('ask', if_not_exists => true);
SELECT create_message_type('ask', 'json', if_not_exists => true);
SELECT validation_desc FROM service_message_types WHERE name = 'ask';

-- Altering keeps what is left out, and clears what is in reset.
SELECT alter_message_type('page');
SELECT validation_desc FROM service_message_types WHERE name = 'page';
SELECT alter_message_type('page', reset => '{validation}');
SELECT validation_desc FROM service_message_types WHERE name = 'page';
SELECT fails($$ alter_message_type('page', reset => '{colour}') $$);
SELECT fails($$ alter_message_type('page', reset => '{name}') $$);
SELECT fails($$ alter_message_type('page', reset => '{NULL}') $$);
SELECT fails($$ alter_message_type('page', 'json', reset => '{validation}') $$);
SELECT fails($$ alter_message_type('missing') $$);

-- CON-1: each type once, and at least one that the initiator may send.
SELECT create_contract('quiz', '{ask}', '{answer}', '{ping}');
SELECT message_type_name, is_sent_by_initiator, is_sent_by_target
    FROM service_contract_message_usages WHERE service_contract_name = 'quiz' ORDER BY 1;
SELECT fails($$ create_contract('x', '{ask,ask}') $$);
SELECT fails($$ create_contract('x', '{ask}', '{ask}') $$);
SELECT fails($$ create_contract('x', target => '{ask}') $$);
SELECT fails($$ create_contract('x', '{missing}') $$);
SELECT fails($$ create_contract('x', '{ask,NULL}') $$);
SELECT fails($$ create_contract('x', ARRAY[end_dialog_type()]) $$);

-- SVC-1, CAT-4, CAT-6: services may share a queue, and DEFAULT is not implied.
SELECT create_service('examiner', 'server_queue', '{quiz}');
SELECT s.name, s.service_queue_id::regclass, c.name
    FROM services s LEFT JOIN service_contract_usages USING (service_id)
    LEFT JOIN service_contracts c USING (service_contract_id) ORDER BY 1;
SELECT fails($$ create_service('examiner', 'client_queue') $$);
SELECT fails($$ create_service('x', 'server_queue', '{quiz,quiz}') $$);
SELECT fails($$ create_service('x', 'server_queue', '{missing}') $$);
SELECT fails($$ create_service('x', 'dialogs') $$);
SELECT fails($$ create_service('x', NULL) $$);
SELECT fails($$ create_service('x', 0) $$);

-- Definitions roll back, and the session forgets them.
BEGIN;
SELECT create_service('fleeting', 'server_queue');
SELECT post('fleeting', 'lost') IS NOT NULL;
ROLLBACK;
SELECT fails($$ post('fleeting') $$);
SELECT take('server_queue');

-- DDL-1: what is in use is dropped only with cascade.
SELECT create_priority('urgent', 9, 'quiz', 'examiner');
SELECT fails($$ drop_message_type('ask') $$);
SELECT fails($$ drop_contract('quiz') $$);
SELECT fails($$ drop_service('examiner') $$);
SELECT fails($$ drop_queue('server_queue') $$);
SELECT drop_message_type('ask', cascade => true);
SELECT (SELECT count(*) FROM service_contracts WHERE name = 'quiz'),
       (SELECT count(*) FROM conversation_priorities),
       (SELECT count(*) FROM service_contract_usages WHERE service_name = 'examiner');

SELECT fails(format('drop_%s(''missing'')', kind)), fails(format('drop_%s(''missing'', true)', kind))
    FROM unnest('{message_type,contract,queue,service,priority,route,event_notification,
                  xml_schema_collection}'::text[]) kind;

BEGIN READ ONLY;
SELECT fails($$ create_message_type('x') $$);
SELECT fails($$ post('server') $$);
SELECT fails($$ receive('server_queue') $$);
SELECT count(*) FROM server_queue;
COMMIT;

\i test/regress/teardown.sql
