"""Types for the JSON and YAML that rows hold. Their keys are released and must not change."""
