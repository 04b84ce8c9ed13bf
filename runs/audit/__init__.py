"""The audit trail: events that are chained with a key which the database does not hold.

- `chain` makes an event and links it to the one before.
- `ledger` records the installation's own events, such as changes to access.
- `export` writes events as JSON Lines or CSV.
"""
