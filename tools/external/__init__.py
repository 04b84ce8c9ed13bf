"""Tools that others wrote.

`plugins` runs Python plug-ins, `mcp` talks to MCP servers, and `gate` assesses the calls that an
outside agent runs itself.
"""
