REVOKE EXECUTE ON FUNCTION broker.guard FROM PUBLIC;

SELECT broker.guard(c.oid)
FROM pg_catalog.pg_class c
WHERE c.reloftype = 'broker.packed_row'::regtype AND c.relnamespace = 'broker'::regnamespace
   OR c.oid IN (SELECT pg_catalog.unnest(extconfig) FROM pg_catalog.pg_extension WHERE extname = 'broker');
