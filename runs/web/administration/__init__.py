"""The admins' pages for the whole installation: models, extensions and people."""
