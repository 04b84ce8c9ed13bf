"""The `shell` tool: assessing a command, and rehearsing or running it.

Start at `tool`, the entry point.

- `command` parses the command line, and `assess` gives its risk before it runs.
- `destinations` finds the hosts that it may reach, and `cautions` puts that into words for a card.
- `through_connections` adjusts that risk for a command that uses a connection.
- `rehearsal` runs it on a throw-away layer.
- `unrehearsed` runs it on the real workspace, if it cannot be rehearsed.
- `launch` starts it in the sandbox, in both cases.
- `hints` says what a command that failed may have lacked.
- `private_files` finds the unapproved files in /tmp and HOME that it names.
- `forecasts` gets previews from Terraform, kubectl and Django.
"""
