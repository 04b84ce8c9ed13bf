"""`read_file`, `list_files` and `search`."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import regex
from pydantic import Field

from tools.base import Effect, Result
from tools.builtin.files.access import (
    DEFAULT_LIMIT,
    FilePath,
    assess_reading,
    lines_of,
    read_document,
    read_raster,
    require_file,
)
from tools.context import Context
from tools.core.allowance import TooComplex
from tools.core.encoding import decode
from tools.core.errors import Interrupted, Refused, ToolError
from tools.core.isolation import isolated
from tools.core.risk import Risk
from tools.core.text import count, shorten
from tools.core.tree import walk
from tools.registry import tool
from tools.workspace.ignored import ignored_folders
from tools.workspace.paths import Place, Zone

MOST_NAMES = 1000
MOST_MATCHES = 200
_SECONDS_TO_COMPILE = 0.2
_LARGEST_SEARCHED = 20_000_000
_Folder = Annotated[str, Field(max_length=4096)]


@tool(risk=Risk.SAFE, effect=Effect.NONE, predicate=assess_reading, quick_to_assess=True)
def read_file(
    context: Context,
    path: FilePath,
    offset: Annotated[int, Field(ge=0)] = 1,
    limit: Annotated[int, Field(ge=1)] = DEFAULT_LIMIT,
) -> Result:
    """Read a text file, or look at an image.

    Args:
        path: Relative to the workspace.
        offset: The number of the first line to read, from 1.
        limit: How many lines to read.
    """
    place = context.workspace_paths.locate(path)
    if not place.secret and (image := read_raster(place)):
        return Result(f"{place.name} is an image.", images=[context.keep_image(place.name, image)])
    context.redact_contents_of(place)
    text = read_document(place).text.replace("\r\n", "\n")
    lines = lines_of(text)
    first = max(offset, 1)
    last = min(first + limit - 1, len(lines))
    if first == 1 and last == len(lines):
        return Result(text)
    if first > len(lines):
        raise ToolError(f"{place.name} has only {count(len(lines), 'line')}.")
    more = f" Go on with offset={last + 1}." if last < len(lines) else ""
    remark = f"[Lines {first}-{last} of {len(lines)}.{more}]"
    return Result("\n".join(lines[first - 1 : last]) + "\n", remark=remark)


@tool(risk=Risk.SAFE, effect=Effect.NONE, predicate=assess_reading, quick_to_assess=True)
def list_files(context: Context, path: _Folder = ".") -> str:
    """List the files in a folder and below it. Folders that git ignores are named, not entered.

    Args:
        path: Relative to the workspace.
    """
    place = context.workspace_paths.locate(path)
    if not place.path.is_dir():
        require_file(place)
        return place.name
    names = [
        f"{name}/" if entry.is_dir(follow_symlinks=False) else name
        for name, entry in _below(context, place)
    ]
    # When not all fit, the levels nearest the top say the most.
    shown = sorted(sorted(names, key=lambda name: (name[:-1].count("/"), name))[:MOST_NAMES])
    if len(names) > len(shown):
        shown.append(f"[{len(names) - len(shown):,} more, mostly deeper. List a subfolder.]")
    return "\n".join(shown) or "The folder is empty."


@tool(risk=Risk.SAFE, effect=Effect.NONE, predicate=assess_reading, quick_to_assess=True)
def search(
    context: Context,
    pattern: Annotated[str, Field(min_length=1, max_length=2000)],
    path: _Folder = ".",
) -> str:
    """Find the lines that match a regular expression. Secret and ignored files are skipped.

    Args:
        pattern: A regular expression. Begin it with (?i) to ignore case.
        path: A file or folder, relative to the workspace.
    """
    try:
        if "{" in pattern:  # compiling a counted repeat can take gigabytes, so try it elsewhere
            isolated(partial(regex.compile, pattern), _SECONDS_TO_COMPILE)
        expression = regex.compile(pattern, regex.MULTILINE)
    except TooComplex:
        raise Refused("pattern: repeats something too many times. Simplify it.") from None
    except regex.error as error:
        raise Refused(f"pattern: not a valid regular expression: {error}.") from None
    matches: list[str] = []
    for name, file in _searchable(context, context.workspace_paths.locate(path)):
        for line in _matches(context, expression, file):
            if len(matches) == MOST_MATCHES:
                return "\n".join([*matches, "[More matches were cut. Narrow the search.]"])
            matches.append(f"{name}:{line}")
    return "\n".join(matches) or "No matches."


def _below(context: Context, place: Place) -> Iterator[tuple[str, os.DirEntry[str]]]:
    inside = place.zone is Zone.WORKSPACE
    top = context.root if inside else place.path
    start = place.name if inside and place.path != top else ""
    ignored = ignored_folders(top)
    # Whoever names an ignored folder wants to see into it.
    wanted = bool(start) and ignored(start)

    def prune(name: str) -> bool:
        return top / name == context.workspace_paths.helix_home or (not wanted and ignored(name))

    for name, entry in walk(top, start, prune):
        context.checkpoint()
        yield (name if inside else entry.path), entry


def _searchable(context: Context, place: Place) -> list[tuple[str, Path]]:
    if not place.path.is_dir():
        require_file(place)
        context.redact_contents_of(place)
        return [(place.name, place.path)]
    secret = set(context.secret_files.paths)
    return sorted(
        (name, Path(entry.path))
        for name, entry in _below(context, place)
        if entry.is_file(follow_symlinks=False)
        and not context.workspace_paths.is_secret(name)
        and Path(entry.path) not in secret
    )


def _matches(context: Context, expression: "regex.Pattern[str]", file: Path) -> Iterator[str]:
    context.checkpoint()
    try:
        document = decode(file.read_bytes()) if file.stat().st_size <= _LARGEST_SEARCHED else None
    except OSError:
        return
    if document is None:
        return
    # Redacting first keeps a pattern from probing a value, one character at a time.
    text = context.redactor.redact(document.text).replace("\r\n", "\n")
    position, number = 0, 1
    while position < len(text) and (match := _find(context, expression, text, position)):
        start = text.rfind("\n", 0, match.start()) + 1
        end = text.find("\n", match.start())
        end = len(text) if end < 0 else end
        number += text.count("\n", position, start)
        line = text[start:end]
        yield f"{number}:{line if len(line) <= 300 else shorten(line, 300)}"
        position, number = end + 1, number + 1


def _find(
    context: Context, expression: "regex.Pattern[str]", text: str, position: int
) -> "regex.Match[str] | None":
    # Unlike `re`, `regex` lets other threads run, and gives up on a pattern that explodes.
    timeout = max(min(context.seconds_left, 2), 0.01)
    try:
        return expression.search(text, position, concurrent=True, timeout=timeout)
    except TimeoutError:
        raise Interrupted("The pattern takes too long to match. Simplify it.") from None
