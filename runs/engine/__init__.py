"""The controller loop, and everything that it does to a run. Start with `controller`.

- `controller` is the loop. It asks the planner for calls and carries them out.
- `jobs` is how the loop hands slow work to its driver, between two transactions.
- `decisions` carries out the choice that a person makes on a card.
- `lifecycle` pauses, resumes, cancels and ends a run.
- `triggers` starts runs from schedules, the API and other runs.
- `planning/` consults the planner and handles its plans, delegations and final report.
- `calls/` is the pipeline that every tool call goes through.
- `promotions/` adds evidence, receipts and outcome checks to steps such as deploys.
- `context/` loads a run's permissions, tools, memories and earlier changes.
- `state/` writes a run's rows and events.
"""
