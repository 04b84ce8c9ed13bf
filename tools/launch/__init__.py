"""What a command is given in its sandbox, and running it.

- `specs` puts a sandbox's specification together, and `running` runs it to its end.
- `mounts` and `toolchains` choose the files that a command sees, and `environment` its variables.
- `credentials` lends it a connection's credentials.
- `git_setup` and `git_files` give it the owner's git settings.
- `networks` puts it behind the gateway, which `gateway_trial` tries out for `helix doctor`.
- `package_settings` reads this machine's settings, for `package_sources` and `owners_proxies`.
- `private_folders` guards the run's own /tmp and HOME.
"""
