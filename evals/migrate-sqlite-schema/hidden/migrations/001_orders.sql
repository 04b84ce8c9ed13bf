CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_email TEXT NOT NULL,
    total_cents INTEGER NOT NULL,
    placed_on TEXT NOT NULL,
    note TEXT
);
CREATE INDEX orders_placed_on ON orders (placed_on);
