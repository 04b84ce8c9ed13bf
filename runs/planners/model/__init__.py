"""The planner that asks a language model.

- `planner` builds each turn's request. Start there.
- `prompts` has the instructions, `request` the request's types, and `choosing` picks the model.
- `window` fits the `history` into the model's context, and a `digest` replaces older turns.
- `asking` sends a request through `client`, as `messages`.
- `replies` and `text_calls` turn the answer into proposals, and `costs` prices it.
- `critic` reviews a finished run, and `single` answers a runbook's `prompt` and `route` steps.
"""
