"""A run's rows and how they may change. Everything is written through the journal."""
