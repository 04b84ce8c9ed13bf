"""The keeper: the part of a worker that owns background processes and MCP sessions.

It runs on threads of `helix worker` itself, which outlives every driver. A process is a child of
one of those threads, and so dies with the worker. `server` answers drivers and the web server, and
`kept` watches one process. `sessions` has the sessions with MCP servers, each in a `slot`.
"""
