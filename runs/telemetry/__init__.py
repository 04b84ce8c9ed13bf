"""What Helix tells monitoring systems: spans, metrics and logs. None of it holds content."""
