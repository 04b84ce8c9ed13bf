"""Finding out which files a command changed.

`overlay` reads them from an overlay's upper folder, and `mirror` from a copy of the workspace.
`recording` watches a command that runs on the real workspace. `caches` keeps the caches that
rehearsals write. `git_layer` does the same for a git folder outside the workspace, and
`git_in_place` applies that layer after a command that was not rehearsed.
"""
