"""Looking after an installation's data: migrating, backing up and restoring.

- `schema` knows which migrations the database has.
- `archive` writes and unpacks a backup, and `rows` dumps and loads the tables in it.
- `restoring` fills a new installation from a backup.
"""
