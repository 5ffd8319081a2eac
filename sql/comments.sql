-- Every function, procedure and view has a comment.
SELECT count(*) > 100, string_agg(identity, ', ') FILTER (WHERE description IS NULL)
    FROM pg_depend d
    CROSS JOIN pg_identify_object(classid, objid, 0)
    LEFT JOIN pg_description c ON (c.classoid, c.objoid, c.objsubid) = (classid, objid, 0)
    WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'broker') AND deptype = 'e'
      AND type IN ('function', 'procedure', 'aggregate', 'view');
