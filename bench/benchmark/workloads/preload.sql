-- name: setup
DROP TABLE IF EXISTS accounts;
CREATE TABLE accounts (id int PRIMARY KEY, balance int);
INSERT INTO accounts SELECT generate_series(1, 1000), 0;

-- name: empty
SELECT 1;

-- name: read
SELECT balance FROM accounts WHERE id = 7;

-- name: write
UPDATE accounts SET balance = balance + 1 WHERE id = 7;
