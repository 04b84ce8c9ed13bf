"""What a run has around it: its permissions, tools, memories and earlier changes."""
