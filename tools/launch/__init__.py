"""What a command is given in its sandbox, and running it.

- `specs` puts a sandbox's specification together, and `running` runs it to its end.
- `mounts` and `toolchains` choose the files that a command sees, and `environment` its variables.
- `credentials` lends it a connection's credentials.
- `git_setup` and `git_files` give it the owner's git settings.
- `private_folders` guards the run's own /tmp and HOME.
"""
