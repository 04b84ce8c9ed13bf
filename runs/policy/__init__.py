"""Whether a call may run, must ask or is denied: pure functions of stored facts.

- `verdict` is the policy itself. Start there.
- `subject` describes a call as rules see it, and `rules` matches rules to that.
- `replay` judges recorded calls again, under other rules.
- `earning` proposes narrow allow rules for calls that people keep approving.
"""
