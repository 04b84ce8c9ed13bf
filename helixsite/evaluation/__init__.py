"""`helix eval`: scenarios, run against the configured model.

- `scenario` reads a scenario's folder.
- `trial` runs one scenario, and then its hidden check.
"""
