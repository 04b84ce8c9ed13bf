"""Typed forms of the JSON and YAML that rows hold. Their keys are released, and stay."""
