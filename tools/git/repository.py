"""Facts about a git repository, read from its files.

Git runs programs that a repository's config names, so it is never started on a repository
outside the sandbox.
"""

from collections.abc import Callable
from pathlib import Path

from dulwich.refs import DiskRefsContainer, Ref

from tools.git import index
from tools.git.ignore_files import IgnoreFiles
from tools.git.location import Repository, find_repository, repository_at


def holding(root: Path, name: str) -> tuple[Repository, str] | None:
    """The nearest repository of a path in the workspace, and the path as that one knows it."""
    for folder in Path(name).parents:
        found = repository_at(root / folder) if folder.parts else find_repository(root)
        if found:
            return found, found.name_of(str(Path(name).relative_to(folder)))
    return None


def is_tracked(root: Path, name: str) -> bool:
    found = holding(root, name)
    return found is not None and index.lists_file(found[0].git_dir, found[1])


def tracks_files_in(root: Path, folder: str) -> bool:
    """Not counting those that are only there to make git keep the folder."""
    found = holding(root, folder)
    return found is not None and index.lists_files_in(
        found[0].git_dir, found[1], placeholders=False
    )


def head_of(folder: Path) -> str:
    """The commit that the repository of `folder` is at. Empty if there is none."""
    found = find_repository(folder)
    return commit_of(found) if found else ""


def commit_of(found: Repository) -> str:
    try:
        return DiskRefsContainer(found.common_dir, found.git_dir)[Ref(b"HEAD")].decode()
    except Exception:  # dulwich raises all sorts for a damaged file
        return ""


def folder_ignorer(root: Path) -> Callable[[str], bool]:
    """Tells whether the `.gitignore` files in and above `root` ignore a folder in it."""
    found = find_repository(root)
    manager = IgnoreFiles(str(found.top if found else root))
    return lambda name: bool(manager.is_ignored((found.name_of(name) if found else name) + "/"))
