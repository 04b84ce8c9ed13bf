"""A change set as a patch for `git apply`.

Git itself writes the patch, from two commits in a new and empty repository. No config, attribute
or hook of the workspace or of the host has a say.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import BinaryIO

from tools.changes.model import Change, ChangeSet, Entry, Kind, PathRole, is_folder
from tools.changes.secrecy import Secrecy
from tools.context import Context
from tools.core.blobs import Blobs
from tools.core.errors import Refused
from tools.core.text import count

_LARGEST_FILE = 50_000_000
_ALL_FILES = 200_000_000
_SECONDS = 60
_SUMMED_UP = {PathRole.CACHE: "caches", PathRole.GIT: "git's internals"}


def patch_of(changes: ChangeSet, context: Context) -> bytes:
    """Return the patch. Its first lines, which git skips, name what it leaves out and say why.

    A redacted patch would not apply, so a file that holds a secret is left out whole.
    Raises Refused if git is missing or fails.
    """
    taken, left_out = _choose(changes, context)
    lines = ["This patch leaves out:", *(f"  {line}" for line in left_out)] if left_out else []
    preface = "".join(f"# {line}\n" for line in lines).encode()
    return preface + (_diff(taken, context.blobs) if taken else b"")


def _choose(changes: ChangeSet, context: Context) -> tuple[list[Change], list[str]]:
    """The changes that go into the patch, and a line for each of the others."""
    secrecy = Secrecy(changes, context)
    of_files = [change for change in changes.changes if _files(change)]
    taken, left_out, room = [], [], _ALL_FILES
    for change in of_files:
        if not change.role.listed:
            continue
        if reason := _why_left_out(change, room, secrecy, context.blobs):
            left_out.append(f"{_printable(change.path)}: {reason}")
        else:
            taken.append(change)
            room -= sum(entry.size for entry in _files(change))
    for role, what in _SUMMED_UP.items():
        if number := sum(1 for change in of_files if change.role is role):
            left_out.append(f"{count(number, 'file')} in {what}")
    left_out += [f"{_printable(path)}/: git keeps no empty folder" for path in _empty(changes)]
    return taken, left_out


def _why_left_out(change: Change, room: int, secrecy: Secrecy, blobs: Blobs) -> str:
    entries = _files(change)
    if os.path.isabs(change.path):
        return "it is outside the workspace"
    if change.role is PathRole.HOOK:
        return "it is a part of git's own config or hooks"
    if any(not entry.restorable or entry.size > _LARGEST_FILE for entry in entries):
        return "it is too large"
    if sum(entry.size for entry in entries) > room:
        return "the patch would be too large"
    objections = (secrecy.objection(change.path, entry, _data(entry, blobs)) for entry in entries)
    return next(filter(None, objections), "")


def _files(change: Change) -> list[Entry]:
    """The sides of a change that are a file or a link."""
    return [entry for entry in (change.before, change.after) if entry and not is_folder(entry)]


def _empty(changes: ChangeSet) -> list[str]:
    """The new folders that hold nothing."""
    holders = {change.path.rpartition("/")[0] for change in changes.changes}
    return [
        change.path
        for change in changes.changes
        if change.role.listed and is_folder(change.after) and not is_folder(change.before)
        if change.path not in holders
    ]


def _printable(path: str) -> str:
    """A line break in a name must not start a line that git would read."""
    return path if path.isprintable() else ascii(path)


def _data(entry: Entry, blobs: Blobs) -> bytes:
    return os.fsencode(entry.content) if entry.kind is Kind.LINK else blobs.read(entry.content)


def _diff(changes: list[Change], blobs: Blobs) -> bytes:
    with tempfile.TemporaryDirectory(prefix="helix-patch-") as name:
        folder = Path(name)
        with (folder / "commits").open("w+b") as commits:
            _write_commit(commits, "before", {c.path: c.before for c in changes}, blobs)
            _write_commit(commits, "after", {c.path: c.after for c in changes}, blobs)
            commits.seek(0)
            _git(folder, "init", "--quiet", "--bare", "--template=")
            _git(folder, "fast-import", "--quiet", source=commits)
        options = ("-r", "--patch", "--binary", "--find-renames")
        return _git(folder, "diff-tree", *options, "refs/heads/before", "refs/heads/after")


def _write_commit(
    stream: BinaryIO, branch: str, entries: dict[str, Entry | None], blobs: Blobs
) -> None:
    """Write one side of the changes in the format of `git fast-import`."""
    stream.write(f"commit refs/heads/{branch}\ncommitter Helix <> 0 +0000\ndata 0\n".encode())
    for path, entry in entries.items():
        if entry and not is_folder(entry):
            data = _data(entry, blobs)
            quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
            stream.write(f'M {_mode(entry)} inline "{quoted}"\ndata {len(data)}\n'.encode())
            stream.write(data + b"\n")


def _mode(entry: Entry) -> str:
    if entry.kind is Kind.LINK:
        return "120000"
    return "100755" if entry.mode & 0o100 else "100644"


def _git(folder: Path, *words: str, source: BinaryIO | None = None) -> bytes:
    git = shutil.which("git")
    if git is None:
        raise Refused("Making a patch needs git. Install git where Helix runs.")
    environment = {
        "GIT_DIR": str(folder / "repository"),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "HOME": str(folder),
    }
    try:
        return subprocess.run(
            [git, *words],
            stdin=source or subprocess.DEVNULL,
            cwd=folder,
            env=environment,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        ).stdout
    except subprocess.TimeoutExpired:
        raise Refused(f"Git did not finish the patch within {_SECONDS} seconds.") from None
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").partition("\n")[0]
        raise Refused(f"Git could not make the patch: {said}") from None
