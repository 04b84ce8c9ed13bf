"""Promotions: calls that need evidence before they run, and a health check afterwards.

- `terms` collects what the runbook and the rules require of a call.
- `evidence` finds or runs the checks that must pass first.
- `receipts` signs the record of what was done and who approved it.
- `outcomes` starts the watcher run that checks the result.
- `suspension` suspends the earned rules behind a call that went wrong.
"""
