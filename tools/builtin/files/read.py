"""`read_file` and `list_files`."""

import os
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from tools.base import Result
from tools.builtin.files import notebooks
from tools.builtin.files.access import (
    DEFAULT_LIMIT,
    FilePath,
    lines_of,
    locate,
    numbered,
    read_document,
    read_raster,
    reading_tool,
    require_file,
)
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.text import count
from tools.core.tree import walk
from tools.workspace.ignored import ignored_folders
from tools.workspace.paths import Place, Zone

MOST_NAMES = 1000
FolderPath = Annotated[str, Field(max_length=4096)]


@reading_tool
def read_file(
    context: Context,
    path: FilePath,
    offset: Annotated[int, Field(ge=0)] = 1,
    limit: Annotated[int, Field(ge=1)] = DEFAULT_LIMIT,
    raw: bool = False,
) -> Result:
    """Read a text file, or look at an image.

    Each line comes after its number and a tab, which are not in the file.

    Args:
        path: Relative to the workspace.
        offset: The number of the first line to read, from 1.
        limit: How many lines to read.
        raw: Show a notebook's JSON, and not its cells.
    """
    place = locate(context, path)
    if not place.secret and (image := read_raster(place)):
        return Result(f"{place.name} is an image.", images=[context.keep_image(place.name, image)])
    context.redact_contents_of(place)
    text = read_document(place).text.replace("\r\n", "\n")
    if context.for_a_model:
        notebook = None if raw else notebooks.parse(place.name, text)
        redact = context.redactor.redact
        # A secret of several lines could no longer be found once they have numbers.
        text = redact(notebook.as_cells(redact) if notebook else text)
    lines = lines_of(text)
    first = max(offset, 1)
    last = min(first + limit - 1, len(lines))
    if first > max(len(lines), 1):
        raise ToolError(f"{place.name} has only {count(len(lines), 'line')}.")
    is_whole = first == 1 and last == len(lines)
    if is_whole and not context.for_a_model:
        return Result(text)
    if not lines:
        return Result("", remark="[The file is empty.]")
    part = lines[first - 1 : last]
    more = f" Go on with offset={last + 1}." if last < len(lines) else ""
    remark = "" if is_whole else f"[Lines {first}-{last} of {len(lines)}.{more}]"
    shown = numbered(part, first) if context.for_a_model else part
    return Result("\n".join(shown) + "\n", remark=remark)


@reading_tool
def list_files(context: Context, path: FolderPath = ".") -> str:
    """List the files in a folder and below it. Folders that git ignores are named, not entered.

    Args:
        path: Relative to the workspace.
    """
    place = locate(context, path)
    if not place.path.is_dir():
        require_file(place)
        return place.name
    names = [
        f"{name}/" if entry.is_dir(follow_symlinks=False) else name
        for name, entry in below(context, place)
    ]
    # When not all fit, the levels nearest the top say the most.
    shown = sorted(sorted(names, key=lambda name: (name[:-1].count("/"), name))[:MOST_NAMES])
    if len(names) > len(shown):
        shown.append(f"[{len(names) - len(shown):,} more, mostly deeper. List a subfolder.]")
    return "\n".join(shown) or "The folder is empty."


def below(context: Context, place: Place) -> Iterator[tuple[str, os.DirEntry[str]]]:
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
        yield (name if inside else os.path.join(place.name, name)), entry
