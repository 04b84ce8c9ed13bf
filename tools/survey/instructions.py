"""What a project tells agents, in its AGENTS.md and CLAUDE.md files."""

import os
from collections.abc import Iterator
from pathlib import Path

from tools.context import Context
from tools.core.text import some, storable
from tools.launch.outer_repository import top_above
from tools.survey.reading import read_unasked, text_of
from tools.workspace.ignored import ignored_folders

_NAMES = ("AGENTS.md", "CLAUDE.md")
# These two limits are in characters, for the files of all subfolders together.
_ROOM_AT_THE_START = 20_000
_ROOM_IN_ALL = 1_000_000


def instructions_for_agents(context: Context) -> tuple[dict[str, str], dict[str, str]]:
    """The sections with which the survey begins, and those with which it ends.

    Each file has a section, from the widest to the narrowest. A copy or a link is left out. A
    survey that is too long loses its end, so many subfolders' files must not all come first.
    """
    first: dict[str, str] = {}
    last: dict[str, str] = {}
    own = (*_NAMES, ".claude/CLAUDE.md")
    for name, text in (*_above(context), *((name, read_unasked(context, name)) for name in own)):
        if text and text not in first.values():
            first[f"The project's instructions for agents ({name})"] = text
    told: set[tuple[str, str]] = set()
    length, put_last = 0, []
    for folder, name in _below(context):
        text = read_unasked(context, name)
        if name in own or not text or (folder, text) in told:
            continue
        told.add((folder, text))
        length += len(text)
        title = storable(f"Instructions for work in {folder}/ ({name})")
        if length <= _ROOM_AT_THE_START:
            first[title] = text
            continue
        put_last.append(name)
        if length <= _ROOM_IN_ALL:
            last[title] = text
    if put_last:
        first["More instructions. Know each before you work in its folder"] = some(put_last, 200)
    return first, last


def _above(context: Context) -> Iterator[tuple[str, str]]:
    """The files between the workspace and the top of its repository, if it is a subfolder."""
    paths = context.workspace_paths
    if (top := top_above(paths, paths.outer_repository)) is None:
        return
    for folder in reversed([each for each in paths.seen_at.parents if each.is_relative_to(top)]):
        for name in _NAMES:
            # These folders were not given to the workspace, so a link may lead only to its like.
            real = Path(os.path.realpath(folder / name))
            if real.name in _NAMES and real.is_relative_to(top) and not paths.is_secret(str(real)):
                yield os.path.relpath(folder / name, paths.seen_at), text_of(context, real)


def _below(context: Context) -> Iterator[tuple[str, str]]:
    """Each file of a subfolder with that folder, the nearest first. Ignored folders are skipped."""
    ignored = ignored_folders(context.root)
    tree = context.secret_files.tree
    folders = [folder for folder in tree if folder and not tree[folder].names.isdisjoint(_NAMES)]
    for folder in sorted(folders, key=lambda folder: (folder.count("/"), folder)):
        if not any(map(ignored, [folder, *map(str, Path(folder).parents[:-1])])):
            yield from ((folder, f"{folder}/{n}") for n in _NAMES if n in tree[folder].names)
