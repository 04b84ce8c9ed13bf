"""Workspaces that are clones of a git URL.

A command can write anything into a workspace's `.git`, so git never fetches there. Helix keeps bare
repositories of its own, the mirrors, which no command can reach.

- `sources` reads a URL, and `guard` decides which addresses a fetch may connect to.
- `git` runs git. `mirrors` reads what has been fetched, and `fetching` and `lfs` fetch it.
- `checkout` writes a commit into a new folder, and `advancing` brings an old folder up to date.
"""
