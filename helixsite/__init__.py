"""The Django project and the `helix` command."""
