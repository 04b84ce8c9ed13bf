"""Tools that others wrote.

`plugins` runs Python plug-ins, and `gate` assesses the calls that an outside agent runs itself.
`mcp` describes MCP servers, and `mcp_session` talks to one, over `mcp_stdio` or `mcp_http`.
"""
