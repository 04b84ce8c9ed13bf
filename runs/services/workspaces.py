"""Making and changing workspaces, and their members."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from django.db import transaction

from runs import storage
from runs.engine import budgets
from runs.errors import Conflict, Invalid, NotFound
from runs.models import Membership, Role, Workspace
from runs.services import accounts, checks
from runs.services.access import Actor, find, require_admin
from tools.registry import all_tools
from tools.text import storable, suggest


def create(*, actor: Actor, name: str, path: str | None = None, **settings: Any) -> Workspace:
    """Without a `path`, it is a new empty folder. `settings` are those of `update`."""
    workspace = Workspace()
    _assign(
        actor, workspace, {"name": name, **settings, **({} if path is None else {"path": path})}
    )
    with transaction.atomic():
        if path is None:
            workspace.path = str(storage.workspaces_folder() / workspace.pk)
        workspace.save()
        Membership.objects.create(workspace=workspace, user=actor.user, role=Role.OWNER)
        workspace.root.mkdir(parents=True, exist_ok=True)
    return workspace


def register(*, path: str) -> Workspace:
    """For whoever has the server's command line. Admins see every workspace."""
    root = _root(path)
    known = Workspace.objects.filter(path=root).order_by("created_at").first()
    return known or Workspace.objects.create(name=Path(root).name[:200], path=root)


def update(*, actor: Actor, workspace_id: str, **changes: Any) -> Workspace:
    workspace = find(actor, Workspace, workspace_id, Role.OWNER)
    before = workspace.path
    _assign(actor, workspace, changes)
    if workspace.path != before and workspace.runs.exists():
        raise Conflict("Its runs refer to the files in its folder, so the path cannot change.")
    workspace.save(update_fields=list(changes))
    return workspace


def set_member(*, actor: Actor, workspace_id: str, username: str, role: str) -> Membership:
    workspace = find(actor, Workspace, workspace_id, Role.OWNER)
    try:
        user = accounts.find_user(username)
    except NotFound as error:
        raise Invalid("username", error.message) from None
    defaults = {"role": checks.one_of("role", role, Role)}
    return workspace.memberships.update_or_create(user=user, defaults=defaults)[0]


def _assign(actor: Actor, workspace: Workspace, changes: Mapping[str, Any]) -> None:
    for field, value in changes.items():
        if field in ("path", "mounts") and value != getattr(workspace, field):
            require_admin(actor, "give a workspace a folder of this machine")
        setattr(workspace, field, _CLEANERS[field](value))


def _folder(field: str, given: str) -> Path:
    if storable(given) != given or not os.path.isabs(os.path.expanduser(given)):
        raise Invalid(field, f"{storable(given)!r} must be an absolute path.")
    path = Path(os.path.realpath(os.path.expanduser(given)))
    if not os.path.isdir(path):
        problem = "is not a folder" if os.path.exists(path) else "does not exist"
        raise Invalid(field, f"{given} {problem}.")
    home, managed = storage.home(), storage.workspaces_folder()
    if home.is_relative_to(path):
        raise Invalid(field, f"{given} contains Helix's own data (HELIX_HOME).")
    if path.is_relative_to(home) and managed not in path.parents:
        raise Invalid(field, f"{given} lies in Helix's own data (HELIX_HOME).")
    return path


def _root(given: str) -> str:
    return str(_folder("path", given))


def _grants(names: Sequence[str]) -> list[str]:
    for name in names:
        if name not in all_tools():
            raise Invalid("grants", f"there is no tool {name!r}. {suggest(name, all_tools())}")
    return list(dict.fromkeys(names))


def _variables(variables: Mapping[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise Invalid("variables", f"{storable(name)!r} is not a variable's name.")
        if storable(value) != value or len(value) > 30_000:
            raise Invalid("variables", f"the value of {name} is too long, or holds a NUL.")
    return dict(variables)


_CLEANERS: dict[str, Callable[[Any], Any]] = {
    "name": lambda name: checks.text("name", name.strip(), limit=200),
    "path": _root,
    "grants": _grants,
    "stuck_turns": checks.stuck_turns,
    "budget": budgets.parse,
    "mounts": lambda paths: [str(_folder("mounts", path)) for path in paths],
    "variables": _variables,
    "secret_patterns": lambda found: [checks.text("secret_patterns", p, limit=200) for p in found],
}
