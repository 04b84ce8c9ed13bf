"""A run's rows and how they may change. Everything is written through the journal.

- `journal` locks a run and writes its changes together with their events.
- `transitions` says which status may follow which.
- `new_run` creates runs.
- `calls` creates and ends calls, and `call_fields` assigns their fields.
- `cards` opens and closes cards.
- `tasks` tracks the tasks of the plan, and `budgets` what the run may spend.
- `progress` stops a run that gets nowhere, using the pure functions of `stuck`.
"""
