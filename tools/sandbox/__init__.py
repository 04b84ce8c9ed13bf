"""The interface of a sandbox, and its two implementations."""
