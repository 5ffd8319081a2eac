-- broker.diagram()
\i test/regress/setup.sql

CREATE FUNCTION ship(m message) RETURNS void BEGIN ATOMIC END;
SELECT create_queue('shipping_queue', 'ship', max_readers => 4, enabled => false), create_topic('orders'),
       create_contract('invoice', '{DEFAULT}'), create_route('to_billing', 'billing', 'accounts');
SELECT create_service('shipping', 'shipping_queue');
SELECT subscribe('orders', 'shipping', '{paid, gift}', '$.body.total > 0'), subscribe('orders', 'billing');

-- A dialog counts once, whichever of its sides are open.
SELECT count(send(begin_dialog('client', 'server'))) FROM generate_series(1, 1000);
SELECT count(begin_dialog('shipping', 'billing', 'invoice'));
SELECT diagram();

-- A role sees its own part.
CREATE ROLE regress_viewer;
GRANT INSERT ON server_queue TO regress_viewer;
SET ROLE regress_viewer;
SELECT diagram();
RESET ROLE;
REVOKE INSERT ON server_queue FROM regress_viewer;
DROP ROLE regress_viewer;

-- Whatever a name holds, it stays the text of one label.
SELECT mermaid_text(name) FROM unnest(ARRAY[
    'plain_name-1.0 a/b', 'a"]) --> b', E'one\nend', '%%{init: {}}%%', '<script>&amp;', '`*md*` _x_', '#35;',
    'direction TB', 'www.example.com', 'style a fill:#f00;', '- 1. ', '$$x$$ fa:fa-car', 'é°¶']) name;
SELECT create_service(name, 'server_queue'), create_route(name, name, name), subscribe('orders', name, ARRAY[name]),
       create_contract(name, '{DEFAULT}'), create_queue(quote_ident(name), quote_ident(name)),
       begin_dialog('client', name, name) IS NULL
    FROM (VALUES (E'"]|\nend<')) odd (name);
SELECT count(*) FILTER (WHERE line LIKE '%#34;#93;#124;#10;end#60;%'), count(*) FILTER (WHERE line LIKE 'end%')
    FROM string_to_table(diagram(), E'\n') line;

-- Only the hundred busiest pairs are drawn.
SELECT count(begin_dialog('client', 'far ' || n)) FROM generate_series(1, 300) n;
SELECT count(*) FILTER (WHERE line LIKE '%-.->%'), max(line) FILTER (WHERE line LIKE '%other services%')
    FROM string_to_table(diagram(), E'\n') line;

\i test/regress/teardown.sql
