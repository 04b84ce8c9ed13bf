"""Finding out which files a command changed.

`overlay` reads them from an overlay's upper folder, and `stand_in` from a copy of the workspace.
`recording` watches a command that runs on the real workspace. The earlier contents then come from
`git_originals` or from a `mirror`, and `scans` tells which files differ. `caches` keeps the caches
that rehearsals write. `git_layer` does the same for a git folder outside the workspace, and
`git_in_place` applies that layer after a command that was not rehearsed.
"""
