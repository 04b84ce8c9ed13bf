"""Where the programs on PATH really are, when they are links or scripts with an interpreter."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from tools.workspace.paths import SYSTEM_FOLDERS

_MOST_PROGRAMS = 5000  # in one folder
_MOST_LINKS = 8
_INTERPRETER = re.compile(rb"#! ?(/[^\s\0]+)")
_SYSTEM = tuple(f"{folder}/" for folder in SYSTEM_FOLDERS)


def started_from(folder: Path, root: Path) -> Iterator[Path]:
    """The programs elsewhere that those in `folder` lead to.

    A command can rewrite whatever is in the workspace `root`, so no way through it is followed.
    """
    leads_through = _test_for_ways_through(root)
    if leads_through(str(folder)):
        return
    real = os.path.realpath(folder)
    is_the_systems = f"{real}/".startswith(_SYSTEM) and not real.startswith("/usr/local/")
    entries = []
    with suppress(OSError), os.scandir(real) as listing:
        entries = list(islice(listing, _MOST_PROGRAMS))
    interpreters = set()
    for entry in entries:
        if is_the_systems and not (entry.is_symlink() and _leaves_the_system(entry.path)):
            continue
        way = _way_from(Path(entry.path), leads_through)
        yield from way[1:]
        if way and (interpreter := _interpreter_of(way[-1])):
            interpreters.add(interpreter)
    for interpreter in interpreters:
        yield from _way_from(interpreter, leads_through)


def _way_from(path: Path, leads_through: Callable[[str], bool]) -> list[Path]:
    """A program and each link's target after it. Empty unless it ends at a program."""
    way: list[Path] = []
    while len(way) < _MOST_LINKS and not leads_through(os.path.dirname(path)):
        way.append(path)
        if not os.path.islink(path):
            return way if os.path.isfile(path) and os.access(path, os.X_OK) else []
        path = Path(os.path.normpath(Path(os.path.realpath(path.parent), os.readlink(path))))
    return []


def _test_for_ways_through(root: Path) -> Callable[[str], bool]:
    """Tells whether a folder, or one on the way to it, is in `root`. Each is resolved once."""

    @cache
    def leads_through(folder: str) -> bool:
        if Path(os.path.realpath(folder)).is_relative_to(root):
            return True
        parent = os.path.dirname(folder)
        return parent != folder and leads_through(parent)

    return leads_through


def _leaves_the_system(link: str) -> bool:
    return not os.path.realpath(link).startswith(_SYSTEM)


def _interpreter_of(program: Path) -> Path | None:
    with suppress(OSError), program.open("rb") as file:
        if found := _INTERPRETER.match(file.read(256)):
            return Path(os.path.normpath(os.fsdecode(found[1])))
    return None
