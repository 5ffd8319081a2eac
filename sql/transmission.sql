-- Messages that cannot be delivered yet.
\i test/regress/setup.sql

-- SND-7, SND-8, SND-9, CAT-2: a service that does not exist delays the dialog.
CALL dialog('a', '{}', 'late');
SELECT get_transmission_status(near('a')) = '', get_transmission_status(gen_random_uuid()) = '';
SELECT send_batch(near('a'), ARRAY['one', 'two']);
SELECT states('a'), get_transmission_status(near('a'));
SELECT conversation_handle = near('a'), to_service_name, to_broker_instance, from_service_name,
       service_contract_name, enqueue_time <= now(), message_sequence_number, message_type_name,
       is_conversation_error, is_end_of_dialog, as_text(message_body),
       transmission_status = get_transmission_status(near('a')), priority
    FROM transmission_queue ORDER BY message_sequence_number;

-- END-2: EndDialog waits behind the rest.  END-3, END-6: an error or cleanup discards what is held.
CALL dialog('ended', '{bye}', 'late');
CALL dialog('failed', '{lost}', 'late');
CALL dialog('cleaned', '{lost}', 'late');
SELECT end_conversation(near('ended')), end_conversation(near('failed'), 1, 'gave up'),
       end_conversation(near('cleaned'), cleanup => true);
SELECT label, brief(message_type_name, message_body), is_end_of_dialog
    FROM transmission_queue JOIN dialogs ON handle = conversation_handle ORDER BY label, message_sequence_number;

-- SND-1: a delivery that is rolled back leaves the messages held.
BEGIN;
SELECT create_service('late', 'server_queue');
SELECT send(near('a'), 'undone');
ROLLBACK;
SELECT states('a'), count(*) FROM transmission_queue;

-- SND-4, NET-1: a new message does not overtake the held ones, and each arrives once.
BEGIN;
SELECT create_service('late', 'server_queue');
SELECT send(near('a'), 'three');
COMMIT;
CALL await('NOT EXISTS (TABLE transmission_queue)');
SELECT states('a'), take('server_queue', conversation => far('a')), get_transmission_status(near('a')) = '';
SELECT states('ended'), take('server_queue');

-- MSG-2: a held message is checked when it arrives, by the definitions of that time.
SELECT create_message_type('note'), create_contract('notes', '{note}');
CALL dialog('invalid', '{}', 'reader', 'notes');
CALL dialog('refused', '{one}', 'reader');
SELECT send(near('invalid'), 'not XML', 'note');
SELECT alter_message_type('note', 'well_formed_xml'), create_service('reader', 'server_queue', '{notes}');
CALL await('NOT EXISTS (TABLE transmission_queue)');
SELECT take('client_queue', conversation => near('invalid')), take('client_queue'), take('server_queue');

-- SND-8: naming this broker makes a missing service an Error.
CALL dialog('pinned', '{one}', 'missing', broker_instance => broker_instance());
SELECT states('pinned'), take('client_queue');

-- More dialogs than creating the service delivers by itself.
SELECT count(send(begin_dialog('client', 'popular'), i)) FROM generate_series(1, 1500) i;
SELECT create_service('popular', 'server_queue');
CALL await('NOT EXISTS (TABLE transmission_queue)');
SELECT count(*), count(DISTINCT message_body) FROM receive('server_queue', NULL, max_groups => NULL);

\i test/regress/teardown.sql
