"""The planner that asks a language model.

- `planner` builds each turn's request. Start there.
- `prompts` has the instructions, `request` the request's types, and `choosing` picks the model.
- `window` joins the `openings` and the `history` of a conversation's runs, and `news` adds to them.
- When the context is full, `compaction` replaces older turns with a `digest` and a summary.
- `asking` sends a request through `client`, as `messages`.
- `replies` and `text_calls` turn the answer into proposals, and `costs` prices it.
- `critic` reviews a finished run, and `single` answers a runbook's `prompt` and `route` steps.
"""
