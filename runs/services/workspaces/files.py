"""Looking at a workspace's files. A person sees no more of them than a run does without a card."""

import os
from dataclasses import dataclass

from runs.engine.context.tool_context import context_for
from runs.errors import NotFound
from runs.models import Workspace
from runs.services.access import Actor, find
from tools.builtin.files.access import read_document, require_file
from tools.core.errors import ToolError
from tools.core.text import size, storable
from tools.workspace.paths import Zone

_MOST_NAMES = 2000
_LARGEST_SHOWN = 1_000_000


@dataclass(frozen=True)
class Sight:
    path: str
    names: list[str] | None = None  # a folder's entries; a subfolder's name ends in a slash
    text: str = ""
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
        if (length := require_file(place)) > _LARGEST_SHOWN:
            return Sight(name, withheld=f"This file is too large to show: {size(length)}.")
        return Sight(name, text=storable(context.redactor.redact(read_document(place).text)))
    except (ToolError, OSError) as error:
        return Sight(name, withheld=storable(str(error)))
