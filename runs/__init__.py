"""The Django app: runs, and everything that governs them."""
