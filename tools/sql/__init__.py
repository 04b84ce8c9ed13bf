"""The `sql` tool, for SQLite and PostgreSQL, and the risk of SQL wherever it stands."""
