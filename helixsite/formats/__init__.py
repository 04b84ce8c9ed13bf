"""How Django itself writes a time, which it does only in the lists and records of the admin."""
