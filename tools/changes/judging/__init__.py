"""The risk of a change set."""
