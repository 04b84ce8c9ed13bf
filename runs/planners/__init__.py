"""Whatever proposes a run's next step. A planner only proposes, and the engine decides.

- `base` is the protocol that a planner implements. Start there.
- `controls` defines the calls that act on the run itself, such as `helix_plan`.
- `registry` chooses the planner for a run.
- `model/` asks a language model, and `runbook/` follows a runbook.
- `gate` proposes the calls that an outside agent asks about.
- `outcome` checks a promotion's outcome.
- `plugin` and `service` ask code from plug-ins.
"""
