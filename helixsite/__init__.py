"""The Django project and the `helix` command.

- `cli/` has the subcommands, and `terminal/` is the client behind `helix run` and `helix hook`.
- `settings` configures Django from what `environment` and `keys` read.
- `urls`, `asgi` and `middleware` route requests.
- `listening` and `supervisor` run the processes of `helix serve`.
- `data/` migrates, backs up and restores, and `evaluation/` runs `helix eval`.
"""
