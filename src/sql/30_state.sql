CREATE SEQUENCE broker.positions;
SELECT pg_catalog.setval('broker.positions', 1);

CREATE TABLE broker.endpoint (
    handle uuid PRIMARY KEY,
    send_sequence bigint NOT NULL,
    service_id integer NOT NULL,
    contract_id integer NOT NULL,
    priority smallint NOT NULL,
    phase "char" NOT NULL, -- what this side has done: Open, enDed or Closed
    has_held boolean NOT NULL,
    joined_group uuid, -- NULL in the group that the handle itself names
    far_broker_instance uuid,
    lifetime timestamptz,
    timer timestamptz,
    security_timestamp timestamptz,
    far_service text COLLATE "C" NOT NULL,
    address text
) WITH (fillfactor = 80, vacuum_truncate = false);
CREATE INDEX ON broker.endpoint (joined_group) WHERE joined_group IS NOT NULL;

-- What has happened to an endpoint from outside: the far side is Done, or an Error arrived.
CREATE TABLE broker.endpoint_event (
    handle uuid,
    nonce bigint,
    kind "char" NOT NULL,
    PRIMARY KEY (handle, nonce)
) WITH (vacuum_truncate = false);

-- Locks that have no place in shared memory.  Each row is deleted by its inserter.
CREATE TABLE broker.group_lock (
    id uuid,
    of_key boolean,
    PRIMARY KEY (id, of_key)
) WITH (vacuum_truncate = false);

CREATE TABLE broker.deadline (
    due timestamptz,
    subject uuid,
    kind "char",
    PRIMARY KEY (due, subject, kind)
) WITH (vacuum_truncate = false);

-- Messages for another database, and those that are held.  A stream here is the sender's handle.
CREATE TABLE broker.transmission (
    LIKE broker.packed_row,
    channel uuid,
    address text,
    to_service text NOT NULL,
    from_service text,
    to_broker uuid,
    from_broker uuid,
    deliver_at timestamptz,
    hops smallint NOT NULL,
    priority_by_rule boolean NOT NULL,
    sender broker.role_id,
    is_authorized boolean NOT NULL,
    reason text,
    PRIMARY KEY (lane, "position")
) WITH (toast_tuple_target = 8160, vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0.05);
ALTER TABLE broker.transmission ALTER bodies SET STORAGE EXTERNAL;
CREATE INDEX ON broker.transmission (stream, "position") WHERE stream IS NOT NULL;
CREATE INDEX ON broker.transmission (channel, "position") WHERE channel IS NOT NULL;

CREATE TABLE broker.outbound_batch (
    link_id integer,
    number bigint,
    token uuid NOT NULL,
    claimed bigint[] NOT NULL,
    PRIMARY KEY (link_id, number)
) WITH (vacuum_truncate = false);

CREATE TABLE broker.inbound_batch (
    chain uuid,
    number bigint,
    token uuid NOT NULL,
    role broker.role_id NOT NULL,
    reply bytea NOT NULL, -- sent again if the batch is
    PRIMARY KEY (chain, number)
) WITH (vacuum_truncate = false);

CREATE TABLE broker.dialog_peer (
    handle uuid PRIMARY KEY,
    broker_instance uuid NOT NULL,
    next_sequence bigint NOT NULL,
    role broker.role_id NOT NULL
) WITH (fillfactor = 80, vacuum_truncate = false);

CREATE TABLE broker.dead_letter (
    queue_id integer,
    queuing_order bigint,
    message_id uuid NOT NULL,
    key_group uuid,
    reason text NOT NULL,
    message broker.message NOT NULL,
    PRIMARY KEY (queue_id, queuing_order)
);
CREATE INDEX ON broker.dead_letter (message_id);
CREATE INDEX ON broker.dead_letter (key_group, queuing_order) WHERE key_group IS NOT NULL;

CREATE TABLE broker.half_message (
    message_id uuid PRIMARY KEY,
    posted_at timestamptz NOT NULL,
    next_check timestamptz NOT NULL,
    check_every interval NOT NULL,
    checks integer NOT NULL,
    max_checks integer NOT NULL,
    service text COLLATE "C" NOT NULL,
    checker text COLLATE "C" NOT NULL,
    message_type text NOT NULL,
    key text,
    tag text,
    headers jsonb,
    body bytea
);

CREATE TABLE broker.dedup (
    hash uuid,
    message_id uuid,
    service_id integer NOT NULL,
    posted_at timestamptz NOT NULL,
    dedup_id text NOT NULL,
    PRIMARY KEY (hash, message_id)
) WITH (vacuum_truncate = false);

CREATE TABLE broker.activation_error (
    queue_id integer,
    occurred_at timestamptz,
    nonce bigint,
    sqlstate text NOT NULL,
    message text NOT NULL,
    context text,
    message_id uuid,
    PRIMARY KEY (queue_id, occurred_at, nonce)
);

-- Default privileges must not open these to anyone; the database's owner may dump them.
CREATE FUNCTION broker.protect(relation regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = relation AND a.grantee <> c.relowner
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', relation, grantee);
    END LOOP;
    EXECUTE format('GRANT SELECT ON %s TO pg_database_owner', relation);
END
$$;
COMMENT ON FUNCTION broker.protect IS 'internal: set the privileges of one of broker''s tables';

CREATE FUNCTION broker.create_storage(storage name, tablespace name) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET default_tablespace = '' AS $$
BEGIN
    PERFORM set_config('default_tablespace', coalesce(tablespace, ''), true);
    EXECUTE format('CREATE TABLE broker.%I OF broker.packed_row (PRIMARY KEY (lane, "position"))
        USING heap WITH (toast_tuple_target = 8160, vacuum_truncate = false,
                         autovacuum_vacuum_scale_factor = 0.05)', storage);
    EXECUTE format('CREATE INDEX ON broker.%I (stream, "position") WHERE stream IS NOT NULL', storage);
    EXECUTE format('CREATE INDEX ON broker.%I (due_at, "position") WHERE due_at IS NOT NULL', storage);
    EXECUTE format('CREATE INDEX ON broker.%I (message_id)', storage);
    EXECUTE format('ALTER TABLE broker.%I ALTER bodies SET STORAGE EXTERNAL', storage);
    PERFORM broker.protect(format('broker.%I', storage)::regclass);
END
$$;
COMMENT ON FUNCTION broker.create_storage IS 'internal: create the table behind a queue';

CREATE FUNCTION broker.move_storage(storage name, tablespace name) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    heap regclass := format('broker.%I', storage);
    relation regclass;
BEGIN
    FOR relation IN SELECT heap UNION ALL SELECT indexrelid FROM pg_index WHERE indrelid = heap LOOP
        EXECUTE format('ALTER TABLE %s SET TABLESPACE %I', relation, tablespace);
    END LOOP;
END
$$;
COMMENT ON FUNCTION broker.move_storage IS 'internal: move the table behind a queue';

REVOKE EXECUTE ON FUNCTION broker.protect, broker.create_storage, broker.move_storage FROM PUBLIC;

-- Everything is dumped.
DO $$
DECLARE
    relation regclass;
BEGIN
    FOR relation IN
        SELECT objid FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_class c ON c.oid = d.objid
        WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.deptype = 'e'
          AND c.relnamespace = 'broker'::regnamespace AND c.relkind IN ('r', 'S')
        ORDER BY objid
    LOOP
        PERFORM pg_catalog.pg_extension_config_dump(relation,
            CASE WHEN relation IN ('broker.message_type_def'::regclass, 'broker.contract_def'::regclass)
                 THEN 'WHERE id >= 100' ELSE '' END);
        PERFORM broker.protect(relation);
    END LOOP;
END
$$;

