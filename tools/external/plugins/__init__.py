"""Other people's Python: finding it, and running it in a process that can be stopped."""
