"""Workspaces, and what is set up in them."""
