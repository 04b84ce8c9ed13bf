"""Drafts: a conversation's private copy of its workspace, and bringing its changes back.

- `folder` is a draft on the disk. `copying` makes one, and `repositories` gives it its own git.
- `changes` finds what differs from the draft's start, and `merging` fits that onto the workspace
  as it is now, with `renames`. `conflicts` says how the rest is handed back to the agent.
- `branching` puts the changes on a branch instead, with `plumbing` and `packing`. `offers` says
  where a pull request would go.
- `opened` is one look at a draft, `review` works out all that its review shows, and `tool` is the
  tool `merge`.
"""
