"""The programs that send webhooks: how each proves who it is, and what its payloads say."""
