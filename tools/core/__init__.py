"""Small helpers that every other folder may use: errors, risk classes, text and limits."""
