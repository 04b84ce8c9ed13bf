"""Telling people that a run needs them or has ended, through an outbox."""
