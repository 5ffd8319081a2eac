
CREATE FUNCTION broker.execute(script text, ddl_only bool = false)
    RETURNS SETOF broker.message AS 'MODULE_PATHNAME', 'broker_execute'
    LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 10;
COMMENT ON FUNCTION broker.execute(text, bool) IS
    'run the Service Broker statements of a Transact-SQL script';

CREATE FUNCTION broker.execute(script bytea, encoding text = 'UTF-8', ddl_only bool = false)
    RETURNS SETOF broker.message AS 'MODULE_PATHNAME', 'broker_execute_bytes'
    LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 10;
COMMENT ON FUNCTION broker.execute(bytea, text, bool) IS
    'run the Service Broker statements of a Transact-SQL file in the given encoding';
