"""Which folders of a workspace are not the project's own work."""

from pathlib import Path

from tools.core.tree import Prune, is_bulk
from tools.git import repository


def ignored_folders(root: Path) -> Prune:
    """A test for folders that hold git's internals or installed packages, or that git ignores."""
    ignored = repository.folder_ignorer(root)
    return lambda name: is_bulk(name) or ignored(name)
