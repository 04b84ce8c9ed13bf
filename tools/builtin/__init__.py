"""Helix's own tools.

`files` reads, searches and edits files, `shell` runs commands, `sql` queries databases, `http`
sends requests, and `wait` lets a run sleep.
"""
