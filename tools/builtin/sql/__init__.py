"""The `sql` tool, for SQLite and PostgreSQL."""
