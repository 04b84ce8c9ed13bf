"""Who decides a call: pure functions of stored facts."""
