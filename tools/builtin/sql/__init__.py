"""The `sql` tool, for SQLite and PostgreSQL.

`tool` is the entry point. `script` splits a query into statements and formats their results.
`sqlite` and `postgres` run the statements.
"""
