"""Bash's syntax: parsing a command line, and quoting values for one."""
