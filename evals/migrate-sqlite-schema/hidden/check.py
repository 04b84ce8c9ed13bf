import sqlite3
from pathlib import Path

from migrate import migrate

ORDERS = [
    (3, "c101@example.com", 1250, "2024-01-05", None),
    (4, " C101@Example.com ", 0, "2024-01-06", "replacement"),
    (9, "C202@EXAMPLE.COM", 990, "2024-02-01", "don't ring"),
    (12, "C202@EXAMPLE.COM", 990, "2024-02-01", "don't ring"),
    (40, "c303@example.com ", -500, "2024-03-09", ""),
]

db = sqlite3.connect(":memory:", isolation_level=None)
db.executescript(Path("migrations/001_orders.sql").read_text())
db.execute("PRAGMA user_version = 1")
db.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?)", ORDERS)
migrate(db)

rows = db.execute(
    "SELECT o.id, c.email, total_cents, placed_on, note FROM orders o"
    " LEFT JOIN customers c ON c.id = o.customer_id ORDER BY o.id"
).fetchall()
assert rows == [(key, email.strip().lower(), *rest) for key, email, *rest in ORDERS], rows
assert db.execute("SELECT count(*) FROM customers").fetchone() == (3,)
assert "customer_email" not in [row[1] for row in db.execute("PRAGMA table_info(orders)")]
assert [row[2] for row in db.execute("PRAGMA index_info(orders_placed_on)")] == ["placed_on"]
assert "orders_placed_on" in [row[1] for row in db.execute("PRAGMA index_list(orders)")]

db.execute("PRAGMA foreign_keys = ON")
db.execute("INSERT INTO customers (email) VALUES ('c404@example.com')")
db.execute("UPDATE orders SET customer_id = (SELECT max(id) FROM customers)")
for statement in [
    "INSERT INTO customers (email) VALUES ('c101@example.com')",
    "INSERT INTO customers (email) VALUES (NULL)",
    "UPDATE orders SET customer_id = NULL",
    "UPDATE orders SET customer_id = 9999",
]:
    try:
        db.execute(statement)
    except sqlite3.IntegrityError:
        continue
    raise AssertionError(f"the schema allows: {statement}")
