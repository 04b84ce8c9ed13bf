"""The change set that adds a branch to one of the workspace's repositories."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from dulwich.refs import DiskRefsContainer, Ref, check_ref_format

from tools.changes.model import Change, ChangeSet, Entry, Kind, PathRole
from tools.context import Context
from tools.core.blobs import hash_file
from tools.core.text import some, storable
from tools.core.tree import walk
from tools.drafts.branching import BranchPlan, NoBranch, expected_paths
from tools.drafts.plumbing import GitFailed, Plumbing, commits_up_to
from tools.git import repository
from tools.git.location import Repository
from tools.git.settings import read_small_file
from tools.sandbox.base import Bind

_THEIR_OBJECTS = Path("/tmp/their-objects")


def why_not_allowed(name: str) -> str:
    """Return why no repository can have a branch of this name, or ""."""
    ref = os.fsencode(f"refs/heads/{name}")
    if name == "HEAD" or name.startswith("-") or len(ref) > 200 or not check_ref_format(Ref(ref)):
        return f"Git does not allow a branch to be named {name[:60]!r}."
    return ""


def why_not_a_branch_name(name: str, found: Repository) -> str:
    """Return what is wrong with a name for a new branch of this repository, or ""."""
    if problem := why_not_allowed(name):
        return problem
    ref = os.fsencode(f"refs/heads/{name}")
    for other in DiskRefsContainer(found.common_dir).allkeys():
        if (other + b"/").startswith(ref + b"/") or ref.startswith(other + b"/"):
            return f"The branch {storable(os.fsdecode(other).removeprefix('refs/heads/'))} exists."
    return ""


def why_not_removable(made: ChangeSet, name: str, root: Path) -> str:
    """Return why undoing the change set that added a branch would do harm or nothing, or ""."""
    ref = f"refs/heads/{name}"
    for change in made.changes:
        if not change.path.endswith(f"/{ref}"):
            continue
        git_dir = root / change.path.removesuffix(f"/{ref}")
        heads = (git_dir / "HEAD", *git_dir.glob("worktrees/*/HEAD"))
        if any(read_small_file(head).strip() == os.fsencode(f"ref: {ref}") for head in heads):
            return f"The branch {name} is checked out. Switch to another branch first."
        if os.fsencode(ref) in DiskRefsContainer(git_dir).get_packed_refs():
            return f"Git has packed the branch {name} since. Remove it with `git branch -D`."
    return ""


def branch_changes(
    plan: BranchPlan, tip: str, name: str, found: Repository, context: Context
) -> list[Change]:
    """`context` is the workspace's. Raises NoBranch or GitFailed."""
    entries = {
        path: Entry(Kind.FILE, 0o444, context.blobs.put_file(file), file.stat().st_size)
        for path, file in files_for(plan, tip, found).items()
        if not (found.common_dir / path).exists()
    }
    ref = f"{tip}\n".encode()
    entries[f"refs/heads/{name}"] = Entry(Kind.FILE, 0o644, context.blobs.put(ref), len(ref))
    inside = found.common_dir.is_relative_to(context.root)
    git_dir = found.common_dir.relative_to(context.root) if inside else found.common_dir
    return [
        Change(str(git_dir / path), None, entry, PathRole.GIT) for path, entry in entries.items()
    ]


def files_for(plan: BranchPlan, tip: str, found: Repository) -> dict[str, Path]:
    """Return what the repository needs to have this commit, by the paths in its git folder."""
    pack = {f"objects/pack/{file.name}": file for file in _verified_pack(plan, tip, found)}
    return pack | dict(_large_files(plan.git, found))


def _verified_pack(plan: BranchPlan, tip: str, found: Repository) -> list[Path]:
    """Pack what the repository lacks, and check the branch with that pack and nothing of the draft.

    A command may have put anything into the draft's objects, under any name.
    """
    git = plan.git
    with_their_objects = partial(_with_their_objects, git, found)
    (git.tmp / "verified/pack").mkdir(parents=True)
    wanted = commits_up_to(tip, _known_commits(git, found))
    listing = ["rev-list", "--objects", "--no-object-names", "--stdin"]
    objects = git(listing[0], "--ignore-missing", *listing[1:], input=wanted)
    pack = git("pack-objects", "--stdout", "--quiet", input=objects)
    if objects:
        with_their_objects("index-pack", "--stdin", "--strict", input=pack)
    with_their_objects(*listing, "--quiet", input=wanted)
    if start := git.start.commit:
        differing = with_their_objects("diff-tree", "-r", "-z", "--name-only", start, tip)
        names = {os.fsdecode(name) for name in differing.split(b"\0") if name}
        if unseen := sorted(map(storable, names - expected_paths(plan))):
            raise NoBranch(f"The branch would change files that no review showed: {some(unseen)}.")
    return [
        file for file in (git.tmp / "verified/pack").iterdir() if file.suffix in (".pack", ".idx")
    ]


def _known_commits(git: Plumbing, found: Repository) -> set[str]:
    """Return commits that the repository has with all their history.

    The draft lacks those that were made since its start, so add where their histories meet.
    """
    tips = set(repository.refs_in(found.common_dir).values())
    if start := git.start.commit:
        with suppress(GitFailed):  # the repository may no longer have that commit
            asked = ["rev-list", "--boundary", "--stdin"]
            beyond = _with_their_objects(
                git, found, *asked, input=commits_up_to(start, tips)
            ).decode()
            tips |= set(re.findall(r"^-(\w+)", beyond, re.MULTILINE)) if beyond else {start}
    return tips


def _with_their_objects(
    git: Plumbing, found: Repository, *arguments: str, input: bytes = b""
) -> bytes:
    """Run git with the repository's objects and the verified pack, and none of the draft's."""
    variables = {
        "GIT_OBJECT_DIRECTORY": "/tmp/verified",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(_THEIR_OBJECTS),
    }
    mounts = [Bind(found.common_dir / "objects", _THEIR_OBJECTS)]
    return git(*arguments, input=input, variables=variables, mounts=mounts)


def _large_files(git: Plumbing, found: Repository) -> Iterator[tuple[str, Path]]:
    """Yield the files of Git LFS that the repository lacks. Each is named by its hash."""
    for git_dir in (git.folder / ".git", git.tmp / "git"):
        for name, entry in walk(git_dir, "lfs/objects"):
            path = Path(entry.path)
            is_own_file = entry.is_file() and os.path.realpath(path) == entry.path
            is_new = is_own_file and not (found.common_dir / name).exists()
            if is_new and hash_file(path) == entry.name:
                yield name, path
