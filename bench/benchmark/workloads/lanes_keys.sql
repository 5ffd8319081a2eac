-- name: keyed_table.send_one
INSERT INTO {name}_queue (key, payload) VALUES ({key}, body)

-- name: keyed_table.send_batch
INSERT INTO {name}_queue (key, payload) SELECT {key}, body FROM {numbered_bodies}

-- name: keyed_table.receive_one
DELETE FROM {name}_queue
WHERE id = (SELECT id FROM (SELECT id, key FROM {name}_queue ORDER BY id LIMIT 1) AS oldest
            WHERE pg_try_advisory_xact_lock(hashtextextended(key, 0)))
RETURNING {size} INTO bytes

-- name: dialog.add_lane
INSERT INTO {name}_dialogs VALUES (lane, broker.begin_dialog('{name}_client', '{name}'));
IF lane % 1000 = 0 THEN
    COMMIT;
END IF
