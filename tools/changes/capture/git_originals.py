"""The contents of clean tracked files, which git has already, so that they need not be copied.

A file counts only if all of this holds:

- Its inode, size and both times are those in the index, and it is clearly older than the index.
- No filter or encoding applies to it. Git LFS is a filter.
- Its object is in the repository and has its size. Converted line ends would change the size.

The objects are kept through hard links, so they outlive `git gc`, `rm -rf .git` and a crash. In a
draft they are copied, because commands that nobody approved could write through a link there.
"""

import hashlib
import io
import os
import re
import shutil
import stat
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tools.changes.capture.notes import read_note, write_note
from tools.changes.capture.scans import Numbers, Tree, path_in
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.tree import SETTLED_NS, remove, replace_file, walk
from tools.git import index, settings
from tools.git.location import Repository, repository_at
from tools.git.neutral import neutral_git
from tools.git.settings import read_small_file
from tools.secrets import git_signing

# Larger files are noticed when they change, but no earlier version is kept.
LARGEST_KEPT = 20_000_000
FEWEST_FILES = 500  # fewer are copied sooner than git is asked
_BYTES_AT_ONCE = 50_000_000
_BLOCK = 4096
_OBJECT_FILE = re.compile(r"pack/[\w-]+\.(?:pack|idx)|([0-9a-f]{2})/([0-9a-f]{38})")
_NOT_AS_STORED = ":(exclude,attr:!filter !working-tree-encoding)"

_Objects = dict[str, tuple[str, int]]  # the id and the size of each file's object, by its path


@dataclass(frozen=True)
class GitOriginals:
    """All that it knows is kept in `folder`, so it can still be read after a crash."""

    folder: Path

    def keep(self, files: Tree, context: Context) -> Collection[str]:
        """Keep those of the workspace's `files` that git has, and return their paths."""
        for name in ("kept.note", "contents"):
            remove(self.folder / name)
        clean: _Objects = {}
        in_use: set[str] = set()
        may_link = context.workspace_paths.origin is None
        for place, repository in _repositories(context):
            context.checkpoint()
            # Whatever git cannot vouch for is copied by the caller.
            with suppress(ToolError, ValueError, OSError):
                if found := _as_in_git(repository, place, files, context):
                    store = repository.common_dir / "objects"
                    in_use |= self._keep_objects(store, found, may_link=may_link)
                    clean |= found
        for name, entry in walk(self._objects):
            if not entry.is_dir(follow_symlinks=False) and name not in in_use:
                os.unlink(entry.path)
        kept = _with_whole_objects(clean, self._objects) if clean else {}
        if kept:
            write_note(self.folder / "kept.note", kept)
        return kept.keys()

    def contents(self, names: Collection[str]) -> dict[str, Path]:
        """A file with the kept content, for each of these paths that has one."""
        try:
            kept: _Objects = read_note(self.folder / "kept.note") if names else {}
        except (FileNotFoundError, ValueError):
            return {}
        paths = {name: self.folder / "contents" / kept[name][0] for name in names if name in kept}
        sizes = {path.name: kept[name][1] for name, path in paths.items() if not path.exists()}
        for ids in _batches(sizes):
            with suppress(ToolError):
                for object_id, content in _read(ids, self._objects):
                    replace_file(self.folder / "contents" / object_id, content)
        return {name: path for name, path in paths.items() if path.exists()}

    @property
    def _objects(self) -> Path:
        return self.folder / "objects"

    def _keep_objects(self, store: Path, wanted: _Objects, *, may_link: bool) -> set[str]:
        """Keep the packs, and those loose objects that are wanted. Return their names."""
        ids = {object_id for object_id, _ in wanted.values()}
        if store.is_symlink():
            raise ToolError("The objects are not the repository's own.")
        sources = {
            name: entry
            for name, entry in walk(store)
            if (found := _OBJECT_FILE.fullmatch(name)) and entry.is_file(follow_symlinks=False)
            if not found[1] or found[1] + found[2] in ids
        }
        for folder in {name.partition("/")[0] for name in sources}:
            (self._objects / folder).mkdir(parents=True, exist_ok=True)
        # A long history can be larger than the files, and is then not worth copying.
        allowance = sum(size + _BLOCK for _, size in wanted.values())
        for name, entry in sources.items():
            target = f"{self._objects}/{name}"
            if os.path.lexists(target) or (may_link and _linked(entry.path, target)):
                continue
            if (allowance := allowance - entry.stat().st_size) < 0:
                raise ToolError("The repository is larger than its files.")
            copy = shutil.copyfile(entry.path, f"{target}.partial", follow_symlinks=False)
            os.replace(copy, target)
        return set(sources)


def _linked(source: str, target: str) -> bool:
    """A link cannot lead to another file system, nor to another user's read-only file."""
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        return False
    return True


class _Files:
    """The workspace's files, and where one repository is among them."""

    def __init__(self, tree: Tree, place: str, prefix: str, context: Context) -> None:
        self.tree, self.place, self.inside = tree, place, f"{prefix}/" if prefix else ""
        self.origin = context.workspace_paths.origin
        self.copied_ns = 0
        if self.origin:
            self.copied_ns = (self.origin.draft / "start.json").stat().st_mtime_ns

    def in_workspace(self, name: str) -> str:
        """The workspace's path for one of the repository's. It is empty if that lies outside."""
        if not name.startswith(self.inside):
            return ""
        return path_in(self.place, name.removeprefix(self.inside))

    def original(self, path: str, copy: Numbers) -> Numbers | None:
        """In a draft, the stamp of the workspace's file of which this is an unchanged copy.

        That is the file which the draft's index describes.
        """
        if self.origin is None or copy[3] >= self.copied_ns:
            return None
        try:
            found = os.lstat(f"{self.origin.root}/{path}")
        except OSError:
            return None
        numbers = (found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino)
        return _as_git_notes(numbers) if numbers[:3] == copy[:3] else None


def _repositories(context: Context) -> Iterator[tuple[str, Repository]]:
    """The workspace's own repository and those within it, each with its folder."""
    if own := context.repository:
        yield "", own
    for folder, listing in context.secret_files.tree.items():
        if folder and ".git" in listing.names:
            found = repository_at(context.root / folder)
            if found and not found.prefix and found.common_dir.is_relative_to(context.root):
                yield folder, found


def _as_in_git(repository: Repository, place: str, files: Tree, context: Context) -> _Objects:
    """The clean files without filters of the repository at `place`, by their workspace paths."""
    if not (repository.git_dir / "index").is_file():
        return {}
    with (repository.git_dir / "index").open("rb") as file:
        written_ns, staged = os.fstat(file.fileno()).st_mtime_ns, file.read()
    if index.count(staged) < FEWEST_FILES:
        return {}
    paths = _Files(files, place, repository.prefix, context)
    with ThreadPoolExecutor(1) as other_thread:
        asked = other_thread.submit(_with_filters, repository, staged)
        clean = _clean(staged, written_ns, paths)
    for name in asked.result():
        clean.pop(paths.in_workspace(name), None)
    return clean


def _clean(staged: bytes, written_ns: int, files: _Files) -> _Objects:
    """The files that are as git last saw them, by their paths in the workspace."""
    clean = {}
    # A file that changed just before the index was written may have changed again unnoticed.
    settled_ns = written_ns - SETTLED_NS
    for name, fields in index.entries(staged):
        path = files.in_workspace(os.fsdecode(name))
        now = files.tree.numbers_of(path)
        if now is None or not stat.S_ISREG(now[0]) or now[1] > LARGEST_KEPT:
            continue
        seen = index.stamp_in(fields)
        _, mtime_ns, ctime_ns, _ = seen
        if mtime_ns >= settled_ns or ctime_ns >= settled_ns:
            continue
        if _as_git_notes(now) == seen or files.original(path, now) == seen:
            clean[path] = (index.object_in(fields), now[1])
    return clean


def _as_git_notes(numbers: Numbers) -> Numbers:
    _, size, mtime_ns, ctime_ns, inode = numbers
    return size, mtime_ns, ctime_ns, inode & 0xFFFFFFFF


def _with_filters(repository: Repository, staged: bytes) -> list[str]:
    """The tracked paths whose attributes name a filter or an encoding."""
    named = git_signing.settings_for(repository.git_dir).get("core.attributesfile")
    owners = os.path.expanduser(named or settings.user_folder() / "attributes")
    with neutral_git() as git:
        for name, data in (
            ("index", staged),
            ("info/attributes", read_small_file(repository.common_dir / "info/attributes")),
            ("attributes", read_small_file(repository.top / owners)),
        ):
            replace_file(git.folder / ".git" / name, data)
        place = ("-C", str(repository.top), "--work-tree=.")
        attributes = ("-c", f"core.attributesFile={git.folder}/.git/attributes")
        return os.fsdecode(git(*place, *attributes, "ls-files", "-z", _NOT_AS_STORED)).split("\0")


def _with_whole_objects(files: _Objects, objects: Path) -> _Objects:
    """Those of the files whose objects are there, and have their sizes."""
    asked = "\n".join(object_id for object_id, _ in files.values()).encode()
    try:
        with neutral_git(objects=objects) as git:
            sizes = git("cat-file", "--buffer", "--batch-check=%(objectsize)", input=asked)
    except ToolError:
        return {}
    return {
        name: found
        for (name, found), size in zip(files.items(), sizes.splitlines(), strict=True)
        if size == b"%d" % found[1]
    }


def _batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    batch, total = [], 0
    for object_id, size in sizes.items():
        batch.append(object_id)
        if (total := total + size + _BLOCK) > _BYTES_AT_ONCE:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _read(ids: list[str], objects: Path) -> Iterator[tuple[str, bytes]]:
    """Each object that can be read, with the id that its content really has."""
    with neutral_git(objects=objects) as git:
        asked = "\n".join(ids).encode()
        output = io.BytesIO(git.run("cat-file", "--batch=%(objectsize)", input=asked).stdout)
    while line := output.readline():
        if line.strip().isdigit():
            content = output.read(int(line) + 1)[:-1]
            whole = b"blob %d\0" % len(content) + content
            yield hashlib.sha1(whole, usedforsecurity=False).hexdigest(), content
