"""What a command is given in its sandbox (files, variables, credentials), and running it."""
