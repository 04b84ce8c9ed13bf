"""The `shell` tool: assessing a command, and rehearsing or running it."""
