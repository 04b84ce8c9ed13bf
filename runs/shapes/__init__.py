"""Typed forms of the JSON that rows hold. Their keys are released, and stay as they are."""
