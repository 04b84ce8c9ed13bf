"""The django-q2 cluster that drives runs."""
