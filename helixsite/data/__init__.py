"""Looking after an installation's data: migrating, backing up and restoring."""
