-- Validation of message bodies (MSG-1 to MSG-3)
--
-- libxml2 words its errors differently from version to version, so they are
-- either not shown or matched by the name that they must mention.
\pset null (null)
SET search_path = public, broker;

CREATE FUNCTION xsd(content text, attributes text = '') RETURNS text LANGUAGE sql
    RETURN format('<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" %s>%s</xs:schema>',
                  attributes, content);

-- Files that would change the outcome of a test below, if they were read
\getenv results PG_ABS_BUILDDIR
\set outside_xsd :results '/results/validation_outside.xsd'
\set outside_dtd :results '/results/validation_outside.dtd'
SELECT xsd('<xs:element name="outside"/>', 'targetNamespace="urn:outside"')
\g (format=unaligned tuples_only=on) :outside_xsd
SELECT '<!ENTITY outside "text">'
\g (format=unaligned tuples_only=on) :outside_dtd

-- The first two import each other, and two share each of the other namespaces.
SELECT create_xml_schema_collection('orders', ARRAY[
    xsd('<xs:import namespace="urn:types" schemaLocation="ignored.xsd"/>
         <xs:element name="order"><xs:complexType>
             <xs:sequence><xs:element name="item" type="t:count" maxOccurs="unbounded"/></xs:sequence>
             <xs:attribute name="for" fixed="R&amp;D"/>
         </xs:complexType></xs:element>',
        'targetNamespace="urn:orders" xmlns:t="urn:types" elementFormDefault="qualified"'),
    xsd('<xs:import namespace="urn:orders"/>
         <xs:simpleType name="count"><xs:restriction base="xs:positiveInteger"/></xs:simpleType>',
        'targetNamespace="urn:types"'),
    xsd('<xs:element name="cancel" type="xs:date"/>', 'targetNamespace="urn:orders"'),
    '<?xml version="1.0" encoding="UTF-16"?>' || xsd('<xs:element name="résumé" type="xs:string"/>'),
    xsd(format('<xs:import namespace="urn:outside" schemaLocation="%s"/>
                <xs:element name="keys">
                    <xs:complexType><xs:sequence>
                        <xs:element name="key" type="xs:int" maxOccurs="unbounded"/>
                    </xs:sequence></xs:complexType>
                    <xs:unique name="once"><xs:selector xpath="key"/><xs:field xpath="."/></xs:unique>
                </xs:element>', :'outside_xsd'))]);

SELECT create_message_type('v_none'), create_message_type('v_empty', 'empty'),
       create_message_type('v_json', 'json'), create_message_type('v_xml', 'well_formed_xml'),
       create_message_type('v_order', 'valid_xml', 'orders');
SELECT create_contract('validated', either => '{v_none,v_empty,v_json,v_xml,v_order}');
SELECT create_queue('validation_queue'), create_queue('sender_queue');
SELECT create_service('validator', 'validation_queue', '{validated}'),
       create_service('sender', 'sender_queue');

-- NULL if a post is accepted, otherwise the reason why not
CREATE FUNCTION problem(message_type text, body anycompatible) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    PERFORM broker.post('validator', body, message_type);
    PERFORM FROM broker.receive('validation_queue');
    RETURN NULL;
EXCEPTION WHEN SQLSTATE 'SB020' THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN detail;
END $$;

CREATE FUNCTION accepts(message_type text, body anycompatible) RETURNS bool LANGUAGE sql
    AS 'SELECT problem(message_type, body) IS NULL';

-- MSG-1
SELECT body, accepts('v_none', body) AS none, accepts('v_empty', body) AS empty,
       accepts('v_json', body) AS json, accepts('v_xml', body) AS xml,
       accepts('v_order', body) AS valid_xml
FROM unnest(ARRAY[NULL, '', ' ', '1', '<a/>', '<résumé/>']) AS body;

-- An invalid post raises, and takes its batch with it.
SELECT post_batch('validator', ARRAY['1', '{"a" 1}'], 'v_json');
\echo :SQLSTATE
SELECT count(*) FROM validation_queue;

-- JSON: what jsonb cannot hold is refused too.
SELECT body, problem('v_json', body)
FROM unnest(ARRAY['{"é": [1.5e300, null, "\ud83d\ude00"]}', '[1,', '[1,]', '{é}', '1 2', ']',
                  '"\u0000"', '"\ud83d"', '1e16000', '1e999999', '1e-99999999999']) AS body;

SELECT body, problem('v_json', body)
FROM unnest(ARRAY['\xefbbbf31', '\x22ff22', '\x22c3', '\x3100']::bytea[]) AS body;

SELECT depth, problem('v_json', repeat('[', depth) || repeat(']', depth))
FROM unnest(ARRAY[1000, 1001, 1000000]) AS depth;
SELECT jsonb_typeof(as_json(to_bytes(repeat('[', 1000) || repeat(']', 1000))));

SELECT length(problem('v_json', repeat('é', 1000000))) < 1000 AS reason_is_short;

-- XML must be one document.
SELECT body, accepts('v_xml', body)
FROM unnest(ARRAY['<?xml version="1.0"?><!-- c --><a b="&lt;"><?p?><![CDATA[<]]>&#233;</a> ',
                  '<p:a xmlns:p="not a URI"/>', 'text', '<a>', '<a></b>', '<a/><b/>', '<a/>text',
                  '<a b="1" b="2"/>', '<a>&nbsp;</a>', '<a>&#1;</a>', '<p:a/>']) AS body;

SELECT body, problem('v_xml', body)
FROM unnest(ARRAY['', '\xefbbbf', '<a>\377</a>', '<a/>\000x', '<\000a\000/\000>\000x']::bytea[]) AS body;

SELECT problem('v_xml', E'<a>\n\n<b></oops>') ~ 'Line 3: .*oops' AS names_line_and_cause;

-- UTF-8 and UTF-16, with or without a mark, whatever the declaration says
SELECT encoding, bool_and(accepts('v_xml', whole)) AS well_formed,
       bool_and(accepts('v_order', whole)) AS valid, bool_or(accepts('v_xml', cut)) AS cut_short
FROM unnest('{UTF-8,UTF-16LE,UTF-16BE}'::text[]) AS encoding,
     unnest(ARRAY['', U&'\FEFF']) AS mark,
     unnest(ARRAY['', '<?xml version="1.0" encoding="UTF-8"?>',
                  '<?xml version="1.0" encoding="UTF-16"?>']) AS declaration,
     unnest(ARRAY[1, 5000]) AS size,
     concat(mark, declaration, '<résumé>', repeat('😀', size)) AS start,
     to_bytes(start, encoding) AS cut,
     to_bytes(start || '</résumé>', encoding) AS whole
GROUP BY 1 ORDER BY 1;

SELECT depth, problem('v_xml', repeat('<a>', depth) || repeat('</a>', depth))
FROM unnest(ARRAY[256, 257, 1000000]) AS depth;

-- Past libxml2's default limit of 10 MB for one piece
SELECT accepts('v_xml', '<a b="' || large || '"/>') AS attribute,
       accepts('v_xml', '<a><![CDATA[' || large || ']]></a>') AS cdata,
       accepts('v_order', '<résumé>' || large || '</résumé>') AS text
FROM repeat('abcdefgé', 1200000) AS large;

-- A document may fit any schema of the collection.
SELECT body, accepts('v_order', body)
FROM unnest(ARRAY['<order xmlns="urn:orders" for="R&amp;D"> <item>1<![CDATA[0]]></item> </order>',
                  '<cancel xmlns="urn:orders">2001-02-03</cancel>',
                  '<keys><key>1</key><key>2</key></keys>',
                  '<keys><key>1</key><key>01</key></keys>',
                  '<order xmlns="urn:orders"><item>0</item></order>',
                  '<order xmlns="urn:orders"><item>1</item>text</order>',
                  '<order xmlns="urn:orders"><item>1</item>',
                  '<order xmlns="urn:orders"/>',
                  '<order><item>1</item></order>']) AS body;

SELECT problem('v_order', E'<keys>\n<key>oops</key></keys>') ~ 'Line 2: .*oops' AS names_line_and_cause;

-- A body reads no file and expands no entity.
SELECT 'a [<!ENTITY e0 "ha">'
       || string_agg(format('<!ENTITY e%s "%s">', n, repeat(format('&e%s;', n - 1), 10)), '' ORDER BY n)
       || '<!ATTLIST a b CDATA "&e12;">]><a>&e12;</a>' AS laughs
FROM generate_series(1, 12) AS n \gset

SELECT label, problem('v_xml', '<!DOCTYPE ' || format(rest, :'outside_dtd'))
FROM (VALUES ('bare', 'a><a/>'),
             ('external subset', 'a SYSTEM "%s"><a>&outside;</a>'),
             ('external entity', 'a [<!ENTITY e SYSTEM "%s">]><a>&e;</a>'),
             ('parameter entity', 'a [<!ENTITY %% e SYSTEM "%s">%%e;]><a>&outside;</a>'),
             ('nested entities', :'laughs')) AS bodies (label, rest);

-- After an error libxml2 reads on, but no longer says what it finds.
SELECT accepts('v_xml', '<?xml version="1.0" standalone="maybe"?><!DOCTYPE ' || :'laughs');

SELECT accepts('v_order', '<outside xmlns="urn:outside"/>') AS imported,
       accepts('v_order', format('<outside xmlns="urn:outside" xsi:schemaLocation="urn:outside %s"
                                     xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"/>',
                                 :'outside_xsd')) AS hinted;

-- Nor does a schema.
SELECT create_xml_schema_collection('bad', ARRAY[xsd(
    format('<xs:include schemaLocation="%s"/>', :'outside_xsd'), 'targetNamespace="urn:outside"')]);
\echo :SQLSTATE
SELECT create_xml_schema_collection('bad', ARRAY[xsd(''), xsd(
    format('<xs:redefine schemaLocation="%s"/>', :'outside_xsd'), 'targetNamespace="urn:outside"')]);
SELECT create_xml_schema_collection('bad', ARRAY[
    format('<!DOCTYPE xs:schema SYSTEM "%s">', :'outside_dtd') || xsd('')]);

-- A bad collection is refused, with its cause.
SELECT create_xml_schema_collection('bad', ARRAY['<schema/>']);

CREATE FUNCTION schema_problem(schemas text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    PERFORM broker.create_xml_schema_collection('bad', schemas);
    RETURN NULL;
EXCEPTION WHEN SQLSTATE 'SB021' THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN detail;
END $$;

SELECT label, schema_problem(schemas) ~ cause AS names_cause
FROM (VALUES ('not XML', 'Schema 2 .*oops', ARRAY[xsd(''), xsd('</oops>')]),
             ('unknown type', 'oops', ARRAY[xsd('<xs:element name="a" type="oops"/>')]),
             ('declared twice', 'oops', array_fill(xsd('<xs:element name="oops"/>'), '{2}')),
             ('only in a file', 'outside', ARRAY[xsd(format(
                 '<xs:import namespace="urn:outside" schemaLocation="%s"/>
                  <xs:group name="g"><xs:sequence><xs:element ref="o:outside"/></xs:sequence></xs:group>',
                 :'outside_xsd'), 'xmlns:o="urn:outside"')])) AS collections (label, cause, schemas);

-- PostgreSQL's own use of libxml2 goes on as before.
SELECT xml_is_well_formed_document('<a>') AS well_formed,
       xml_is_well_formed_document('<!DOCTYPE a [<!ENTITY e "text">]><a>&e;</a>') AS with_entity;

-- MSG-2, MSG-3: in a dialog the send succeeds, but an Error is queued in its place.
CREATE FUNCTION outcome(message_type text, body text, is_first bool,
                        OUT sender_gets int[], OUT receiver_gets text[]) LANGUAGE plpgsql AS $$
DECLARE
    dialog uuid := broker.begin_dialog('sender', 'validator', 'validated');
BEGIN
    IF NOT is_first THEN
        PERFORM broker.send(dialog, 'first', 'v_none');
    END IF;
    PERFORM broker.send(dialog, body, message_type);

    SELECT array_agg(broker.error_code(message_body)) INTO sender_gets
    FROM broker.receive('sender_queue', top => NULL);
    SELECT array_agg(coalesce(broker.error_code(message_body)::text, broker.as_text(message_body)))
    INTO receiver_gets
    FROM broker.receive('validation_queue', top => NULL);
END $$;

SELECT is_first, message_type, outcome.*
FROM unnest(ARRAY[true, false]) AS is_first,
     (VALUES ('v_xml', '<a>'), ('v_order', '<a/>'), ('v_empty', 'x'), ('v_json', '{')
     ) AS messages (message_type, body),
     outcome(message_type, body, is_first)
ORDER BY 1 DESC, 2;

SELECT drop_service('validator', cascade => true), drop_service('sender', cascade => true);
SELECT drop_queue('validation_queue', cascade => true), drop_queue('sender_queue', cascade => true);
SELECT drop_contract('validated');
SELECT count(drop_message_type(name))
FROM unnest('{v_none,v_empty,v_json,v_xml,v_order}'::text[]) AS name;
SELECT drop_xml_schema_collection('orders');
DROP FUNCTION xsd, problem, accepts, schema_problem, outcome;
\! rm "$PG_ABS_BUILDDIR"/results/validation_outside.*
