"""The planner of a hosted agent's run, and the words that the agent is given."""
