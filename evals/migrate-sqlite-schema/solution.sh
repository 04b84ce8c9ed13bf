#!/usr/bin/env bash
set -euo pipefail

cat > migrations/002_customers.sql <<'SQL'
CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE);
INSERT INTO customers (email) SELECT DISTINCT lower(trim(customer_email)) FROM orders;
CREATE TABLE new_orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    total_cents INTEGER NOT NULL,
    placed_on TEXT NOT NULL,
    note TEXT
);
INSERT INTO new_orders
SELECT o.id, c.id, total_cents, placed_on, note
FROM orders o JOIN customers c ON c.email = lower(trim(o.customer_email));
DROP TABLE orders;
ALTER TABLE new_orders RENAME TO orders;
CREATE INDEX orders_placed_on ON orders (placed_on);
SQL
