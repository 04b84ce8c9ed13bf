"""The audit trail: events that are chained with a key which the database does not hold."""
