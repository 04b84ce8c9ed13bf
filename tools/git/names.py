"""Recognising the paths of git's own files.

A path is relative to the workspace, or absolute in a git folder that lies outside it. Such a folder
may be a bare repository, which by custom is named `NAME.git` or `.bare`.
"""

import re

GIT_FOLDER = r"(?:(?:^|/)\.git|^/.*?\.(?:git|bare))"
# The same, or the git folder of a submodule or linked worktree in it, with a slash.
GIT_DIR = GIT_FOLDER + r"/(?:(?:modules|worktrees)/.+/)?"
IN_GIT = re.compile(GIT_FOLDER + "(?:/|$)")
GIT_INDEX = re.compile(GIT_DIR + "index$")
GIT_OBJECT = re.compile(GIT_DIR + "(objects/|lfs(/|$))")

_RECORD = re.compile(
    rf"(.*?{GIT_FOLDER}(?:(?:/worktrees/[^/]+)?/modules/.+?)?)/"
    r"(objects/(?:\w\w/\w+|pack/[\w-]+\.(?:pack|idx))|packed-refs|(?:logs/)?refs/.+"
    r"|config|info/(?:exclude|attributes|sparse-checkout)"
    r"|(?:worktrees/[^/]+/)?(?:(?:FETCH_|logs/)?HEAD|index))"
)


def as_record(path: str) -> tuple[str, str] | None:
    """A repository's git folder and the name in it, if `path` is an object, a ref or the like."""
    found = _RECORD.fullmatch(path)
    return (found[1], found[2]) if found else None
