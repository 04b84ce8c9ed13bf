"""Writing a fetched commit into a new folder, as a repository of its own."""

import os
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tools.clones.git import Git
from tools.clones.mirrors import LargeFile, Mirror, Mirrors, Part, Tip
from tools.core.errors import ToolError
from tools.core.files import copy_tree

# What `git lfs install` sets, so that git in a sandbox does not take every large file for changed.
_LFS_SETTINGS = {
    "filter.lfs.clean": "git-lfs clean -- %f",
    "filter.lfs.smudge": "git-lfs smudge -- %f",
    "filter.lfs.process": "git-lfs filter-process",
    "filter.lfs.required": "true",
}


def has_git_lfs() -> bool:
    return shutil.which("git-lfs") is not None


def check_out(mirrors: Mirrors, tip: Tip, target: Path) -> None:
    """`target` must be empty or absent. Raises ToolError."""
    for part in mirrors.fetched_parts(tip.commit):
        folder = target / part.folder
        if part.folder and os.path.realpath(folder) != str(target.resolve() / part.folder):
            continue  # a link of the outer repository is in its way
        check_out_part(part, "" if part.folder else tip.branch, folder)
        if part.folder:
            outer = replace(part.mirror.git, folder=target / part.parent)
            outer("config", f"submodule.{part.name}.url", part.mirror.source.url)


def check_out_part(part: Part, branch: str, folder: Path) -> None:
    """Without a `branch`, HEAD is detached, as a submodule's is."""
    mirror = part.mirror
    folder.mkdir(parents=True, exist_ok=True)
    git = replace(mirror.git, folder=folder)
    object_format = mirror.git.text("rev-parse", "--show-object-format")
    git("init", f"--object-format={object_format}", f"--initial-branch={branch or 'main'}")
    git("remote", "add", "--", "origin", mirror.source.url)
    if branch:
        git("config", f"branch.{branch}.remote", "origin")
        git("config", f"branch.{branch}.merge", f"refs/heads/{branch}")
    if part.commit:
        # Unlike a copy of the mirror's files, this is safe while another run is fetching.
        wanted = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*", part.commit]
        options = [
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--update-shallow",
        ]
        git.given(GIT_ALLOW_PROTOCOL="file")("fetch", *options, str(mirror.path), *wanted)
        git(
            "checkout",
            *(["-B", branch] if branch else ["--detach"]),
            part.commit,
            "--",
        )
    filled = fill_in_large_files(mirror, mirror.large_files(part.commit), folder)
    if has_git_lfs():
        for key, value in _LFS_SETTINGS.items():
            git("config", key, value)
    if filled:
        _note_large_files(git)


def fill_in_large_files(mirror: Mirror, files: Mapping[str, LargeFile], folder: Path) -> list[str]:
    """Replace the pointers that git has written into `folder`. Return the paths of those."""
    filled = []
    for name, file in files.items():
        mirror.git.checkpoint()
        stored, path = mirror.path / file.stored_as, folder / name
        if stored.is_file() and path.is_file() and path.resolve() == folder.resolve() / name:
            shutil.copyfile(stored, path)
            filled.append(name)
    return filled


def _note_large_files(git: Git) -> None:
    """The index has the pointers' sizes. Reading the files also puts them into the LFS store."""
    git("read-tree", "HEAD")
    git("update-index", "-q", "--refresh")


@dataclass(frozen=True)
class FreshTree:
    """A draft's files, for a draft that cannot begin as the workspace's folder is."""

    mirrors: Mirrors
    tip: Tip

    def write(self, root: Path, tree: Path, not_copied: Collection[str]) -> None:
        """Check the commit out, and add what git ignores in `root`, such as installed packages."""
        if not self.mirrors.top.has(self.tip.commit):
            raise ToolError(
                f"Helix no longer has the commit {self.tip.commit[:12]} that this draft began "
                "from. Choose Fetch now, under Repository in the workspace's settings."
            )
        check_out(self.mirrors, self.tip, tree)
        with self.mirrors.top.at(self.tip.commit) as git:
            in_root = replace(git, folder=root).given(GIT_WORK_TREE=str(root))
            ignored = in_root.names("ls-files", "-oiz", "--exclude-standard", "--directory")
        names = {name.rstrip("/") for name in ignored}
        wanted = {name for name in names if _has_room(tree, name)}
        unwanted = {*not_copied, *_all_but(root, wanted)}
        copy_tree(root, tree, unwanted, self.mirrors.checkpoint)


def _has_room(tree: Path, name: str) -> bool:
    ways = (tree / parent for parent in Path(name).parents)
    is_blocked = any(way.is_symlink() or way.is_file() for way in ways)
    return not is_blocked and not os.path.lexists(tree / name)


def _all_but(root: Path, wanted: set[str]) -> set[str]:
    """Return the paths to leave out of a copy that is to have only those in `wanted`."""
    ways = {str(parent) for name in wanted for parent in Path(name).parents} | {"."}
    ways = {way for way in ways if wanted.isdisjoint(map(str, (way, *Path(way).parents)))}
    beside = {os.path.normpath(f"{way}/{name}") for way in ways for name in os.listdir(root / way)}
    return beside - wanted - ways
