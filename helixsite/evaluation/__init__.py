"""`helix eval`: scenarios, run against the configured model."""
