-- src/catalog/role.c says why regrole will not do.
CREATE TYPE broker.role_id;

CREATE FUNCTION broker.role_id_in(name cstring) RETURNS broker.role_id
    AS 'MODULE_PATHNAME', 'broker_role_id_in' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION broker.role_id_in IS 'internal: the role that a dump names';

CREATE FUNCTION broker.role_id_out(role broker.role_id) RETURNS cstring
    AS 'MODULE_PATHNAME', 'broker_role_id_out' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION broker.role_id_out IS 'internal: a role''s name, for a dump';

CREATE TYPE broker.role_id (INPUT = broker.role_id_in, OUTPUT = broker.role_id_out, LIKE = pg_catalog.oid);
COMMENT ON TYPE broker.role_id IS 'internal: a role, stored by its OID and dumped by its name';

CREATE CAST (broker.role_id AS pg_catalog.oid) WITHOUT FUNCTION AS IMPLICIT;

