"""The pipeline that every call takes, from its arguments to its observation."""
