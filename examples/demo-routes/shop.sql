-- The shop asks the warehouse to ship each new order. Only the route says where that is.

CREATE TABLE orders (
    id     int PRIMARY KEY,
    item   text NOT NULL,
    status text NOT NULL DEFAULT 'pending'
);

CREATE FUNCTION request_shipment() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM broker.send(broker.begin_dialog('shop', 'warehouse'), NEW);
    RETURN NULL;
END $$;

CREATE TRIGGER request_shipment AFTER INSERT ON orders
    FOR EACH ROW EXECUTE FUNCTION request_shipment();

CREATE FUNCTION note_shipment(reply broker.message) RETURNS void LANGUAGE sql AS $$
    UPDATE orders SET status = 'shipped' WHERE id = broker.as_text(reply.message_body)::int
$$;

CREATE SERVER warehouse FOREIGN DATA WRAPPER broker
    OPTIONS (host :'host', port :'warehouse_port', dbname 'postgres');
CREATE USER MAPPING FOR CURRENT_USER SERVER warehouse;

DO $$
BEGIN
    PERFORM broker.create_queue('shop_queue', activation => 'note_shipment');
    PERFORM broker.create_service('shop', 'shop_queue');
    PERFORM broker.create_route('to_warehouse', service => 'warehouse', address => 'warehouse');
END $$;

INSERT INTO orders VALUES (1, 'kettle');
CALL wait_until($$(SELECT every(status = 'shipped') FROM orders)$$);

\echo
\pset title 'An order goes to the warehouse''s server, and the reply comes back'
TABLE orders;
