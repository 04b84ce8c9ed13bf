"""Tools that others wrote: plug-ins, MCP servers, and an outside agent's own."""
