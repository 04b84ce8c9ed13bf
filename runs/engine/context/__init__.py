"""What a run has around it: its permissions, tools, memories and earlier changes.

- `permissions` loads the run's autonomy level, rules and granted tools.
- `tool_context` builds the `Context` that a tool receives.
- `assessing` finds a call's tool, has it assess the call, and fingerprints the call.
- `changes` finds the change sets that a run has applied.
- `memories` searches long-term memory, and has the tools `remember` and `recall`.
- `mcp_tools` turns the stored descriptions of MCP tools into tools.
- `mcp_sessions` has the rows that say which keeper holds a session with an MCP server.
"""
