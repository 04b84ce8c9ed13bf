"""Finding the workspace that someone means."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from helix_operator.shapes import Workspace
from helixsite.terminal.text import one_line


def choose(workspaces: Sequence[Workspace], wanted: str | None, here: str = ".") -> Workspace:
    """Raises a usage error that lists the candidates."""
    if not workspaces:
        raise click.UsageError("You have no workspace. `helix serve --workspace DIR` adds one.")
    if wanted is None:
        found, problem = _around(workspaces, here) or workspaces, "Say which workspace"
    else:
        found = _called(workspaces, wanted)
        problem = f"{'Several workspaces match' if found else 'No workspace matches'} {wanted!r}"
    if len(found) == 1:
        return found[0]
    rows = [one_line(f"  {each.id}  {each.name}  {each.path}") for each in found or workspaces]
    raise click.UsageError("\n".join([f"{problem}. Give --workspace one of these:", *rows]))


def _called(workspaces: Sequence[Workspace], wanted: str) -> list[Workspace]:
    # As it is written too: a remote server's folder need not resolve to itself here.
    folders = (Path(wanted), Path(os.path.realpath(os.path.expanduser(wanted))))
    return (
        [each for each in workspaces if each.id == wanted]
        or [each for each in workspaces if each.name == wanted]
        or [each for each in workspaces if wanted and Path(each.path) in folders]
    )


def _around(workspaces: Sequence[Workspace], place: str) -> list[Workspace]:
    """Those of the nearest folder that holds the place."""
    try:
        here = Path(place).resolve()
    except FileNotFoundError:
        return []
    for folder in (here, *here.parents):
        if found := [each for each in workspaces if Path(each.path) == folder]:
            return found
    return []
