"""The deterministic planner, and the files that it follows."""
