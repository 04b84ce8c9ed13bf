"""The risk of a command, a query or a request, from its text alone. Nothing is run."""
