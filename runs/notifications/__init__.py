"""Telling people that a run needs them or has ended.

- `outbox` stores a notification in the same transaction as the change that it reports.
- `sender` takes notifications from the outbox, and retries those that fail.
- `channels` sends one by e-mail, to Slack or to a webhook.
"""
