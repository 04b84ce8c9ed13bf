"""What agents can do, and how risky it is. This package knows nothing of Django or runs.

- `base` says what a tool is, `context` what it is given, and `registry` finds one by name.
- `invoke` calls a tool, and `coroutines` runs its asynchronous parts.
- `survey` describes a workspace for a planner.
- The tools themselves are in `builtin` and `external`. The other folders serve them.
"""
