-- A dialog for each message. With the workload's two commits, it takes three.

-- name: send_call
broker.send(broker.begin_dialog('{name}_client', {service}), {body})

-- name: receive_one
DECLARE
    handle uuid;
BEGIN
    SELECT conversation_handle, octet_length(message_body) INTO STRICT handle, bytes
    FROM broker.receive('{name}_queue');
    PERFORM broker.end_conversation(handle);
    COMMIT;

    SELECT conversation_handle INTO STRICT handle FROM broker.receive('{name}_client_queue');
    PERFORM broker.end_conversation(handle);
END
