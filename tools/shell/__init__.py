"""The `shell` tool: reading a command line, and running it."""
