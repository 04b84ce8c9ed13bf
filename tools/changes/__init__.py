"""Change sets: the one form in which files are previewed, applied, recovered and undone."""
