-- name: create_types
SELECT broker.create_message_type('unchecked');
SELECT broker.create_message_type('checked', validation => 'well_formed_xml');
SELECT broker.create_contract('documents', initiator => ARRAY['unchecked', 'checked']);
SELECT broker.create_service('documents', '{name}_queue', ARRAY['documents']);
SET xmloption = document

-- name: post_documents
SELECT count(broker.post('documents', document, '{message_type}')), count({extra})
FROM (SELECT rpad(format('<order id="%s"><item count="2">teapot</item><note>', n),
                  {body_bytes} - length('</note></order>'), 'x') || '</note></order>' AS document
      FROM generate_series(1, {count}) AS n OFFSET 0) AS documents
