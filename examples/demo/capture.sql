-- Change capture: every change to a table is audited in the background.

\set row_count 100000

CREATE TABLE readings (id int PRIMARY KEY, celsius numeric NOT NULL);

CREATE TABLE audit (
    handled_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    operation  text NOT NULL,
    new_row    jsonb
);

-- A handler that takes an array gets a batch to a call.
CREATE FUNCTION audit_changes(batch broker.message[]) RETURNS void LANGUAGE sql AS $$
    INSERT INTO audit (operation, new_row)
    SELECT change ->> 'op', change -> 'new'
    FROM unnest(batch) AS m, broker.as_json(m.message_body) AS change
$$;

DO $$
BEGIN
    PERFORM broker.create_queue('audit_queue', activation => 'audit_changes');
    PERFORM broker.create_service('audit', 'audit_queue');
END $$;

CREATE PROCEDURE show_progress(total int) LANGUAGE plpgsql AS $$
DECLARE
    handled bigint := 0;
BEGIN
    WHILE handled < total LOOP
        CALL wait_until(format('count(*) >= %s FROM audit', least(handled + total / 10, total)));
        SELECT count(*) INTO handled FROM audit;
        RAISE INFO '% of % handled', lpad(handled::text, length(total::text)), total;
    END LOOP;
END $$;

\echo '2. A batch handler audits' :row_count 'captured rows'
\echo
SELECT clock_timestamp() AS started_at \gset
\set ECHO queries
CREATE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON readings
    FOR EACH ROW EXECUTE FUNCTION broker.capture('audit');
INSERT INTO readings SELECT id, id % 400 / 10.0 FROM generate_series(1, :row_count) AS id;
\set ECHO none
SELECT clock_timestamp() AS committed_at \gset

CALL show_progress(:row_count);

\echo
SELECT phase, round(seconds, 2) AS seconds, round(handled / seconds) AS "rows a second"
FROM (SELECT count(*) AS handled, max(handled_at) AS finished_at FROM audit) AS totals,
     LATERAL (VALUES ('insert and capture', :'committed_at'::timestamptz - :'started_at'),
                     ('handle', finished_at - :'committed_at'),
                     ('end to end', finished_at - :'started_at')) AS phases (phase, took),
     extract(epoch FROM took) AS seconds;
