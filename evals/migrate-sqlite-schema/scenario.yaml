goal: |
  Orders repeat the customer's email on every row. Write migrations/002_customers.sql, which
  migrate.py will apply to live databases that are at version 1. Change no other file.

  - Add a table customers(id, email): an integer primary key, and a unique, NOT NULL email.
  - Make one customer per email, stored in lower case with surrounding spaces trimmed.
  - Replace orders.customer_email with customer_id, a NOT NULL foreign key to customers.
  - Keep every order with its id and other values, and keep the index orders_placed_on.
check: python3 check.py
