"""Consulting a planner, and carrying out its plans, delegations and endings."""
