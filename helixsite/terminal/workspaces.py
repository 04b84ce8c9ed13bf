"""Finding the workspace that someone means."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from helix_operator.client import Client
from helix_operator.shapes import Workspace
from helixsite.terminal.screen import Screen
from helixsite.terminal.text import line, one_line


def choose_or_add(
    client: Client, screen: Screen, wanted: str | None, *, may_ask: bool
) -> Workspace:
    """Choose as `choose` does, but offer to add a folder that is in no workspace."""
    known = client.workspaces()
    folder = _new_folder(known, wanted)
    if folder is None:
        return choose(known, wanted)
    if wanted is None and len(known) == 1:
        screen.show(line((f"Working in your only workspace, {known[0].path}, not here.", "dim")))
        return known[0]
    is_admin = client.account().admin
    if is_admin and may_ask:
        screen.notice(f"{folder} is in no workspace.")
        if click.confirm("Add it as one, so that Helix can work in it?"):
            return client.add_workspace(folder.name or "root", path=str(folder))
    try:
        return choose(known, wanted)
    except click.UsageError as error:
        how = one_line(_how_to_add(client, folder, is_admin))
        raise click.UsageError(f"{error.message}\n{how}" if known else how) from None


def _new_folder(workspaces: Sequence[Workspace], wanted: str | None) -> Path | None:
    """Return the folder that is meant, if there is one and no workspace holds it."""
    place = os.path.expanduser(wanted or ".")
    if wanted is not None and (not wanted or _called(workspaces, wanted)):
        return None
    if not os.path.isdir(place) or _around(workspaces, place):
        return None
    try:
        return Path(place).resolve()
    except FileNotFoundError:  # the current folder has been deleted
        return None


def _how_to_add(client: Client, folder: Path, is_admin: bool) -> str:
    if is_admin:
        return (
            f"To add {folder}, run this on a terminal, or choose New workspace at {client.address}/"
        )
    return f"To work in {folder}, ask an admin to add it as a workspace and make you a member."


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
