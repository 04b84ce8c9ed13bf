"""The files of the run's /tmp and HOME that a command names, and that nobody has approved."""

import hashlib
import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from tools.base import PrivateFile, PrivateFiles
from tools.builtin.shell.command import Command
from tools.context import Context
from tools.core.encoding import decode
from tools.core.errors import Refused
from tools.core.text import size, storable
from tools.launch.private_folders import PrivateFolders
from tools.workspace.paths import Zone

_MOST_WITH_TEXT = 100
_MOST_FILES = 5000
_MOST_TEXT = 200_000  # bytes, for all the files of one card
_MENTION = re.compile(r"(?<![\w./-])(/tmp|~|\$HOME|\$\{HOME\})\"?/([^\s/'\"`;|&<>(),:]+)")
_OVERWRITTEN = re.compile(r"(?<![<>])> ?(/tmp/[\w./-]+)")


@dataclass(frozen=True)
class _Named:
    exactly: frozenset[Path]
    patterns: frozenset[str]  # for entries at the top of the two folders, such as `tmp/build*`


def named_by(command: Command, context: Context) -> list[str]:
    """The unapproved files that a command names, beginning with those that it names exactly.

    A path stands for its whole folder under /tmp or HOME, because a script needs its neighbours.
    """
    folders = PrivateFolders(context.scratch)
    named = _named(command, folders)
    if not (named.patterns and context.workspace_paths.private_tmp):
        return []
    found = [
        name
        for name in folders.unapproved()
        if any(_matches("/".join(name.split("/")[:2]), each) for each in named.patterns)
    ]
    return sorted(found, key=lambda name: folders.seen_at(name) not in named.exactly)


def _matches(entry: str, pattern: str) -> bool:
    """A wildcard never matches a hidden file, because programs keep their settings in those."""
    return entry == pattern or ("/." not in entry and fnmatchcase(entry, pattern))


def for_a_card(command: Command, context: Context) -> PrivateFiles | None:
    """Raises Refused if there are more than a card can list."""
    names = named_by(command, context)
    if not names:
        return None
    if len(names) > _MOST_FILES:
        raise Refused(
            f"command: it names {len(names):,} files in /tmp or HOME that nobody has approved, "
            f"and a card can list {_MOST_FILES:,}. Make them in the workspace, or in this call."
        )
    folders = PrivateFolders(context.scratch)
    digest = hashlib.sha256()
    files: list[PrivateFile] = []
    room = _MOST_TEXT
    for name in names:
        context.checkpoint()
        status = os.lstat(context.scratch / name)
        digest.update(ascii((name, status.st_size, status.st_mtime_ns)).encode())
        if len(files) < _MOST_WITH_TEXT:
            files.append(_describe(folders, name, room, context))
            room -= len(files[-1].text)
    others = [storable(str(folders.seen_at(name))) for name in names[len(files) :]]
    return PrivateFiles(files=files, others=others, digest=digest.hexdigest())


def _named(command: Command, folders: PrivateFolders) -> _Named:
    # A file that the command only overwrites cannot influence it.
    overwritten = set(_OVERWRITTEN.findall(command.text))
    text = _OVERWRITTEN.sub(" ", command.text)
    paths = {
        access.place.path
        for access in command.reading.accesses
        if access.place.zone is Zone.PRIVATE
        if not (access.writes and access.place.name in overwritten)
    }
    patterns = {
        f"{'tmp' if start == '/tmp' else 'home'}/{entry}" for start, entry in _MENTION.findall(text)
    }
    for place, folder in folders.places.items():
        inside = (path.relative_to(place).parts for path in paths if path.is_relative_to(place))
        patterns |= {f"{folder}/{parts[0] if parts else '*'}" for parts in inside}
    return _Named(frozenset(paths), frozenset(patterns))


def _describe(folders: PrivateFolders, name: str, room: int, context: Context) -> PrivateFile:
    path = folders.scratch / name
    shown_path = storable(str(folders.seen_at(name)))
    if path.is_symlink():
        return PrivateFile(path=shown_path, note=storable(f"link to {os.readlink(path)}"))
    length = path.stat().st_size
    readable = path.is_file() and length <= room and os.access(path, os.R_OK)
    document = decode(path.read_bytes()) if readable else None
    if document is None:
        return PrivateFile(path=shown_path, note=f"{size(length)}, binary or too large to show")
    return PrivateFile(path=shown_path, text=storable(context.redactor.redact(document.text)))
