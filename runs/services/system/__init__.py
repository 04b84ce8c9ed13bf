"""Services for the whole installation: audit, health, models, MCP servers and retention."""
