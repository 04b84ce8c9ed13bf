"""Rules, and asking what the policy would decide."""
