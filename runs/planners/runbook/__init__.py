"""The planner that follows a runbook, which is a YAML file of tasks.

- `format` defines what a runbook may say, and `reader` reads and checks one.
- `inputs` converts its inputs, and `templates` fills in `${{ ... }}`.
- `script` binds a runbook to one run, and turns it into a plan.
- `planner` proposes the next call, retry or repair.
"""
