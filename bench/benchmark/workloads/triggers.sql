-- name: create_sender
CREATE FUNCTION send_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    {send_one};
    RETURN NULL;
END $$

-- name: create_source
CREATE TABLE source (id int PRIMARY KEY, body text);
CREATE TRIGGER send AFTER INSERT ON source FOR EACH ROW EXECUTE FUNCTION {function}

-- name: insert
INSERT INTO source SELECT id, repeat('x', {body_bytes}) FROM generate_series(1, {count}) AS id
