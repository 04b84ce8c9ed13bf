"""Looking at a workspace's files. A person sees no more of them than a run does without a card."""

import os
from dataclasses import dataclass
from pathlib import Path

from runs.engine.context.tool_context import context_for
from runs.errors import NotFound
from runs.models import Workspace
from runs.services.access import Actor, find
from tools.builtin.files.access import read_document, require_file
from tools.changes.images import is_named_like_one
from tools.changes.secrecy import holds_a_value
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.images import START, SVG, Image, media_type_of
from tools.core.text import size, storable
from tools.workspace.paths import Zone

_MOST_NAMES = 2000
_LARGEST_SHOWN = 1_000_000
_LARGEST_IMAGE = 20_000_000


@dataclass(frozen=True)
class Sight:
    path: str
    names: list[str] | None = None  # a folder's entries; a subfolder's name ends in a slash
    text: str = ""
    image: Image | None = None  # an SVG has both this and its text
    withheld: str = ""  # why there is no text, or what is left out


def look(*, actor: Actor, workspace_id: str, path: str) -> Sight:
    context = context_for(find(actor, Workspace, workspace_id))
    place = context.workspace_paths.locate(storable(path) or ".")
    if place.zone is not Zone.WORKSPACE or not os.path.exists(place.path):
        raise NotFound(f"The workspace has no file {path[:200]!r}.")
    name = "" if place.path == context.root else storable(place.name)
    try:
        if place.path.is_dir():
            names = [
                storable(each.name) + ("/" if each.is_dir() else "")
                for each in place.path.iterdir()
            ]
            names.sort(key=lambda each: (not each.endswith("/"), each.lower()))
            left_out = len(names) - _MOST_NAMES
            more = f"{left_out:,} more are left out." if left_out > 0 else ""
            return Sight(name, names[:_MOST_NAMES], withheld=more)
        if place.secret or place.path in context.secret_files.paths or ".git" in name.split("/"):
            return Sight(name, withheld="This file may hold secrets, so it is not shown.")
        length = require_file(place)
        image = _image(context, place.path) if length <= _LARGEST_IMAGE else None
        if image and (image.media_type != SVG or length > _LARGEST_SHOWN):
            return Sight(name, image=image)
        if length > _LARGEST_SHOWN:
            return Sight(name, withheld=f"This file is too large to show: {size(length)}.")
        text = storable(context.redactor.redact(read_document(place).text))
        return Sight(name, text=text, image=image)
    except (ToolError, OSError) as error:
        return Sight(name, withheld=storable(str(error)))


def _image(context: Context, path: Path) -> Image | None:
    """None for what is no image, and for an image that holds a secret's value."""
    with path.open("rb") as file:
        start = file.read(START)
        kind = media_type_of(start)
        # A page or a program can have an <svg> near its start, too.
        if not kind or (kind == SVG and not is_named_like_one(path.name)):
            return None
        data = start + file.read()
    return None if holds_a_value(data, context.redactor) else Image(data, kind)
