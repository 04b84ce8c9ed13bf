"""Hosted agents: other makers' programs, which run in a draft and speak ACP."""
