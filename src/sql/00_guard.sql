\echo Use "CREATE EXTENSION broker" to load this file. \quit

CREATE FUNCTION broker.check_preloaded() RETURNS void
    AS 'MODULE_PATHNAME', 'broker_check_preloaded' LANGUAGE C;
SELECT broker.check_preloaded();
DROP FUNCTION broker.check_preloaded();

