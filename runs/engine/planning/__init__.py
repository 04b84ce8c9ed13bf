"""Consulting a planner, and carrying out its plans, delegations and endings.

- `recon` gathers what a model is told before it plans.
- `turns` asks the planner for its next calls.
- `model_requests` accounts for each request to a model, and handles outages.
- `controls` carries out the calls that act on the run itself, such as `helix_finish`.
- `plans` accepts a plan or opens its card, and `checks` runs a task's check.
- `delegation` starts child runs and hands a run to another agent.
- `finishing` verifies a claim to be done, and `report` writes the final report.
"""
