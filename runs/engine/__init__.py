"""The controller loop, and all that it does to a run."""
