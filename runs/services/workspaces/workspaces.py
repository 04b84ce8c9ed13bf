"""Making and changing workspaces."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils import timezone

from runs import locks
from runs.audit import ledger
from runs.data import storage
from runs.errors import Conflict, Invalid
from runs.models import (
    FINAL,
    HELIX,
    Autonomy,
    Draft,
    DraftStatus,
    Invitation,
    Membership,
    Role,
    Threshold,
    Workspace,
)
from runs.models.setting import settings_of
from runs.services.access import Actor, find, require_admin, require_unlimited, visible
from runs.services.versions import Version, require_free, require_unchanged
from runs.services.workspaces import clones, hosted_agents
from runs.shapes.settings import Kind
from tools.core.risk import Risk
from tools.core.text import storable, suggest
from tools.external import mcp
from tools.registry import all_tools, tools_named

SETTINGS = settings_of(Workspace)


def create(
    *, actor: Actor, name: str, path: str | None = None, distinct: bool = False, **settings: Any
) -> Workspace:
    """Create a workspace, in a new empty folder unless `path` is given.

    With `clone`, a worker then fills that folder from a git URL.

    `settings` are the same as for `update`. With `distinct`, neither the name nor the folder may
    be that of another workspace which the actor can see.
    """
    require_unlimited(actor)
    workspace = Workspace()
    origin = clones.check(actor, workspace, **_take_origin(settings))
    if origin and path is not None:
        raise Invalid("path", "A clone gets a new folder. Leave out `path`.")
    workspace.clone = origin.url if origin else ""
    settings = _with_settled_grants(actor, workspace, settings)
    _assign(
        actor, workspace, {"name": name, **settings, **({} if path is None else {"path": path})}
    )
    with transaction.atomic():
        if distinct:
            _require_distinct(actor, workspace)
        if path is None:
            workspace.path = str(storage.workspaces_folder() / workspace.pk)
        workspace.save()
        Membership.objects.create(workspace=workspace, user=actor.user, role=Role.OWNER)
        workspace.root.mkdir(parents=True, exist_ok=True)
        _record_creation(actor.name, workspace)
        if origin:
            clones.save(actor, workspace, origin)
    return workspace


def register(*, path: str) -> Workspace:
    """Find or create the workspace of a folder, for a command on the server.

    The workspace gets no members, since admins see every workspace.
    """
    root = _folder("path", path)
    with transaction.atomic():
        known = Workspace.objects.filter(path=root, removed_at=None).order_by("created_at")
        if not (workspace := known.first()):
            workspace = Workspace.objects.create(name=Path(root).name[:200], path=root)
            _record_creation(HELIX, workspace)
    return workspace


def update(
    *,
    actor: Actor,
    workspace_id: str,
    expected: Version | None = None,
    distinct: bool = False,
    **changes: Any,
) -> Workspace:
    """With `distinct`, a new name must not be that of another workspace which the actor sees."""
    workspace = find(actor, Workspace, workspace_id, Role.OWNER)
    _require_the_same_kind(workspace, changes)
    origin = clones.check(actor, workspace, **_take_origin(changes))
    changes = _with_settled_grants(actor, workspace, changes)
    before = {field: getattr(workspace, field) for field in changes}
    _assign(actor, workspace, changes)
    was = {field: value for field, value in before.items() if getattr(workspace, field) != value}
    if "path" in was and workspace.runs.exists():
        raise Conflict(
            "The workspace's runs refer to files in its folder, so the path cannot change."
        )
    if distinct and "name" in was:
        require_free(visible(actor, Workspace).filter(name=workspace.name))
    if was:
        with locks.workspace(workspace.pk):
            require_unchanged(expected)
            if "max_autonomy" in was:
                hosted_agents.require_cap_to_suit(workspace)
    if not (was or origin):
        return workspace
    with locks.workspace(workspace.pk):
        require_unchanged(expected)
        if origin:
            clones.save(actor, workspace, origin)
        elif "branch" in was:
            clones.ask(workspace)
        if was:
            workspace.save(update_fields=list(was))
            _lower_conversations(workspace)
            now = {field: getattr(workspace, field) for field in was}
            ledger.record(actor.name, "workspace.changed", workspace.pk, now=now, was=was)
    return workspace


def remove(*, actor: Actor, workspace_id: str) -> None:
    """Remove a workspace. Its files stay where they are, and its history stays in the audit."""
    workspace = find(actor, Workspace, workspace_id, Role.OWNER)
    with locks.workspace(workspace.pk):
        if workspace.runs.exclude(status__in=FINAL).exists():
            raise Conflict("The workspace has runs that have not ended. Cancel them first.")
        if Draft.objects.filter(
            conversation__workspace=workspace, status=DraftStatus.OPEN
        ).exists():
            raise Conflict("The workspace has open drafts. Review or discard them first.")
        Workspace.objects.filter(pk=workspace.pk).update(removed_at=timezone.now())
        for rows in (
            workspace.memberships,
            workspace.receivers,
            workspace.connections,
            workspace.secrets,
            workspace.triggers,
            Invitation.objects,
        ):
            locks.delete(rows.filter(workspace=workspace))
        ledger.record(actor.name, "workspace.removed", workspace.pk, name=workspace.name)


def _require_the_same_kind(workspace: Workspace, changes: Mapping[str, Any]) -> None:
    if changes.get("clone") and not workspace.clone:
        raise Conflict("Only a new workspace can be made a clone.")
    if workspace.clone and changes.get("path", workspace.path) != workspace.path:
        raise Conflict("A clone stays in the folder that Helix made for it.")


def _take_origin(given: dict[str, Any]) -> dict[str, Any]:
    return {field: given.pop(field) for field in clones.FIELDS if field in given}


def _require_distinct(actor: Actor, workspace: Workspace) -> None:
    others = visible(actor, Workspace)
    require_free(others.filter(name=workspace.name))
    if other := others.filter(path=workspace.path).first():
        raise Invalid("path", f"That folder is already the workspace {other.name}.")


def _record_creation(who: str, workspace: Workspace) -> None:
    settings = {
        field: value for field in (*SETTINGS, "clone") if (value := getattr(workspace, field))
    }
    ledger.record(who, "workspace.created", workspace.pk, **settings)


def _lower_conversations(workspace: Workspace) -> None:
    for field, levels in (("autonomy", Autonomy.values), ("threshold", Threshold.values)):
        cap = getattr(workspace, f"max_{field}")
        above = {f"{field}__in": levels[levels.index(cap) + 1 :]}
        workspace.conversations.filter(**above).update(**{field: cap})


def _assign(actor: Actor, workspace: Workspace, changes: Mapping[str, Any]) -> None:
    for field, value in changes.items():
        setting = SETTINGS[field]
        if not setting.names_folders:
            setattr(workspace, field, setting.clean(value))
            continue
        if value != getattr(workspace, field):
            require_admin(actor, "give a workspace a folder of this machine")
        if setting.kind is Kind.LIST:
            setattr(workspace, field, [_folder(field, path) for path in value])
        else:
            setattr(workspace, field, _folder(field, value))
    if workspace.branch and not workspace.clone:
        raise Invalid("branch", f"{clones.NOT_A_CLONE} Leave out the branch.")


def _folder(field: str, given: str) -> str:
    if storable(given) != given or not os.path.isabs(os.path.expanduser(given)):
        raise Invalid(field, f"Replace {storable(given)!r} with an absolute path.")
    path = Path(os.path.realpath(os.path.expanduser(given)))
    if not os.path.isdir(path):
        problem = "is not a folder" if os.path.exists(path) else "does not exist"
        raise Invalid(field, f"The path {given} {problem}. Choose an existing folder.")
    home, managed = storage.home(), storage.workspaces_folder()
    if home.is_relative_to(path):
        raise Invalid(
            field, f"The folder {given} contains Helix's own data (HELIX_HOME). Choose another."
        )
    if path.is_relative_to(home) and managed not in path.parents:
        raise Invalid(
            field, f"The folder {given} lies in Helix's own data (HELIX_HOME). Choose another."
        )
    return str(path)


def _grants(names: Sequence[str]) -> list[str]:
    for name in names:
        if not tools_named([name]):
            raise Invalid("grants", f"There is no tool {name!r}. {suggest(name, all_tools())}")
    return list(dict.fromkeys(names))


def _with_settled_grants(
    actor: Actor, workspace: Workspace, changes: dict[str, Any]
) -> dict[str, Any]:
    """Return `changes` with validated `grants` and `tool_risks` that agree with each other.

    Anyone can own a workspace, so only an admin may grant a tool that reaches beyond it.
    """
    if not {"grants", "tool_risks"} & set(changes):
        return changes
    asked = changes.get("tool_risks", {})
    added = [name for name in [*changes.get("grants", ()), *asked] if name not in workspace.grants]
    kept = changes.get(
        "grants", [n for n in workspace.grants if n in asked or n not in workspace.tool_risks]
    )
    grants = [
        name
        for name in dict.fromkeys([*kept, *asked])
        if name in workspace.grants or _grants([name])
    ]
    tools = tools_named(grants)
    risks = {name: risk for name, risk in (workspace.tool_risks | asked).items() if name in grants}
    if (
        any(tools[name].origin for name in added)
        or not risks.items() <= workspace.tool_risks.items()
    ):
        require_admin(actor, "grant a tool of a plug-in or an MCP server")
    for name, tool in tools.items():
        if tool.origin.startswith(mcp.ORIGIN) != (risks.get(name) in list(Risk)):
            raise Invalid(
                "tool_risks",
                f"Check {name}. Each MCP tool, and no other tool, needs one of these risks: "
                f"{', '.join(Risk)}.",
            )
    return changes | {"grants": grants, "tool_risks": risks}
