\set ECHO none
-- What the tests of broker.execute share.  Include it after setup.sql.

-- Runs a script, and returns the bodies that it received on one line.
CREATE FUNCTION run(script text, ddl_only bool = false) RETURNS text
    RETURN (SELECT coalesce(string_agg(brief(message_type_name, message_body), ' '), '(no rows)')
            FROM execute(script, ddl_only));

-- Runs a script, and returns "ok" or its error.
CREATE FUNCTION refusal(script text, ddl_only bool = false) RETURNS text
    RETURN try(format('SELECT execute(%L, %s)', script, ddl_only::text));
\set ECHO all
