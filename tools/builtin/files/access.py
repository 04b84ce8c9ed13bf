"""What the file tools share: assessing a path, and opening a file as text."""

import os
import stat
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from tools.base import Assessment, Effect
from tools.context import Context
from tools.core import images
from tools.core.encoding import TextFile, decode
from tools.core.errors import ToolError
from tools.core.risk import Finding, Risk
from tools.core.text import size, storable, suggest
from tools.launch.private_folders import PrivateFolders
from tools.registry import tool
from tools.workspace.paths import Place, Zone

FilePath = Annotated[str, Field(min_length=1, max_length=4096)]
LARGEST_TEXT = 50_000_000
DEFAULT_LIMIT = 2000  # lines in one read


def locate(context: Context, path: str) -> Place:
    """The place to open. In /tmp and HOME, that is the file which the run's commands see."""
    place = _named(context, path)
    if place.zone is not Zone.PRIVATE:
        return place
    return replace(place, path=PrivateFolders(context.scratch).stored_at(place.path))


def _named(context: Context, path: str) -> Place:
    return context.attached.get(path) or context.workspace_paths.locate_for_tool(path)


def assess_reading(context: Context, path: str, **_: object) -> Assessment:
    place = _named(context, path)
    return _assess(place, place.reading())


reading_tool = tool(
    risk=Risk.SAFE,
    effect=Effect.NONE,
    predicate=assess_reading,
    quick_to_assess=True,
    side_by_side=True,
)


def assess_writing(context: Context, path: str, **_: object) -> Assessment:
    place = _named(context, path)
    if place.zone is Zone.PRIVATE:  # it is not the workspace's, so there is no change set
        return replace(_assess(place, place.writing()), effect=Effect.IDEMPOTENT)
    if place.zone is Zone.MOUNT:
        return _assess(place, place.writing(), f"{place.name} is in a read-only mount.")
    if context.workspace_paths.is_not_in_the_draft(place):
        reason = f"{place.name} is a secret file, which a draft can read but not change."
        return _assess(place, place.writing(), reason)
    return replace(_assess(place, place.writing()), stays_inside=place.zone is Zone.WORKSPACE)


def _assess(place: Place, finding: Finding, forbidden: str = "") -> Assessment:
    if place.zone is Zone.HELIX:
        forbidden = f"{place.name} is Helix's own data."
    outside = place.zone is Zone.OUTSIDE
    return Assessment.of(
        finding, forbidden=forbidden, paths=(storable(place.name),), outside=outside
    )


def require_file(place: Place) -> int:
    """The size of the regular file at `place`. Opening a pipe or a device could hang."""
    try:
        status = place.path.stat()
    except (FileNotFoundError, NotADirectoryError):
        beside = os.listdir(place.path.parent) if place.path.parent.is_dir() else []
        is_own = place.zone in (Zone.WORKSPACE, Zone.PRIVATE)
        hint = suggest(place.path.name, beside) if beside and is_own else ""
        raise ToolError(f"{place.name} does not exist. {hint}".strip()) from None
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{place.name} is a folder. Use list_files to see what it holds.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{place.name} is not a regular file.")
    return status.st_size


def read_document(place: Place) -> TextFile:
    length = require_file(place)
    if length > LARGEST_TEXT:
        raise ToolError(f"{place.name} is too large ({size(length)}). Use shell: head, tail, sed.")
    document = decode(place.path.read_bytes())
    if document is None:
        raise ToolError(f"{place.name} is a binary file of {size(length)}.")
    return document


def read_raster(place: Place) -> bytes | None:
    """The file's bytes, if it is an image that is made of pixels."""
    if require_file(place) > LARGEST_TEXT:
        return None
    with place.path.open("rb") as file:
        start = file.read(images.START)
        return start + file.read() if images.is_raster(start) else None


def lines_of(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def numbered(lines: Sequence[str], first: int) -> list[str]:
    """The lines as a model is shown them: each after its number and a tab."""
    return [f"{number}\t{line}" for number, line in enumerate(lines, first)]
