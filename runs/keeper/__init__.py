"""Talking to a keeper: the part of a worker that owns background processes and MCP sessions.

The keeper itself is `runs.cluster.keeper`. `protocol` has the messages, and `client` sends them.
`remote` has the handshake for a web server on another machine. `liveness` tells a dead keeper.
"""
