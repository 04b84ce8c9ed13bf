"""Workspaces from a git URL: checking the URL and its token, and asking a worker to fetch."""

import os
import re
from dataclasses import dataclass
from functools import partial
from itertools import chain, count

from django.db import transaction
from django.utils import timezone

from runs import locks
from runs.audit import ledger
from runs.data import vault
from runs.engine.context.tool_context import keyring_of
from runs.engine.drafts import clones
from runs.errors import Conflict, Forbidden, Invalid
from runs.models import Clone, CloneStatus, Role, SavedConnection, Workspace
from runs.services.access import Actor, find, require_admin, visible
from runs.services.workspaces import code_hosts, connections
from runs.shapes import validation
from runs.wakeups import wakeups
from tools.clones import sources
from tools.clones.sources import Source, Transport
from tools.core.errors import ToolError
from tools.core.text import storable
from tools.network import outside
from tools.network.permits import NotAllowed
from tools.secrets.code_hosts import TITLES, code_host_for
from tools.secrets.connections import Connection

FIELDS = ("clone", "code_host", "token", "connection")
_KINDS_BY_HOST = {"github.com": "github", "gitlab.com": "gitlab"}
NOT_A_CLONE = "This workspace is not a clone of a git URL."


@dataclass(frozen=True)
class Origin:
    """What a person has said about where a workspace comes from, once it is checked."""

    url: str
    by_admin: bool
    connection: Connection | None


def check(
    actor: Actor,
    workspace: Workspace,
    *,
    clone: str | None = None,
    code_host: str = "",
    token: str = "",
    connection: str = "",
) -> Origin | None:
    """Return None if nothing would change. It resolves a name, so hold no lock."""
    url = (clone or "").strip() or workspace.clone
    if not url:
        if token or connection or code_host:
            raise Invalid("clone", "A token or a connection goes with a git URL to clone.")
        return None
    try:
        source = sources.parse(url)
    except ToolError as error:
        raise Invalid("clone", str(error)) from None
    if source.url == workspace.clone:
        by_admin = workspace.clone_state.by_admin
    else:
        _require_allowed(actor, source)
        by_admin = actor.is_admin
    if token and connection:
        raise Invalid("token", "Give either a token or a connection, and not both.")
    login = _copied(actor, connection, source) if connection else None
    if token:
        kind = code_host or _known_kind(workspace, source)
        login = _with_token(source, kind, token, by_admin=by_admin)
    if workspace.clone not in ("", source.url) and not actor.is_admin:
        _require_own_token(workspace, source, login)
    return Origin(source.url, by_admin, login) if login or source.url != workspace.clone else None


def save(actor: Actor, workspace: Workspace, origin: Origin) -> None:
    """Hold the workspace's lock, or the transaction that makes it."""
    clone, is_new = Clone.objects.get_or_create(workspace=workspace)
    stored = Workspace.objects.filter(pk=workspace.pk)
    if not is_new and origin.url != (was := stored.get().clone):
        if clone.status != CloneStatus.FAILED:
            raise Conflict("The address can be changed only after the clone has failed.")
        now = {"clone": origin.url}
        ledger.record(actor.name, "workspace.changed", workspace.pk, now=now, was={"clone": was})
    workspace.clone = origin.url
    stored.update(clone=origin.url)
    Clone.objects.filter(pk=clone.pk).update(by_admin=origin.by_admin)
    if origin.connection:
        _store(actor, workspace, origin.connection)
    ask(workspace)


def fetch(*, actor: Actor, workspace_id: str) -> Workspace:
    """Try a failed clone again, or bring the folder up to date. One under way is left to go on."""
    workspace = find(actor, Workspace, workspace_id, Role.OPERATOR)
    if not workspace.clone:
        raise Conflict(NOT_A_CLONE)
    with locks.workspace(workspace.pk):
        if not Clone.objects.get(workspace=workspace).is_fetching:
            ask(workspace)
    return workspace


def ask(workspace: Workspace) -> None:
    """Have a worker fetch. A fetch that is under way starts over. Hold the workspace's lock."""
    row = Clone.objects.filter(workspace=workspace)
    row.update(asked_at=timezone.now(), attempts=0, step="", percent=None)
    if row.filter(status=CloneStatus.FAILED).update(status=CloneStatus.CLONING, error=""):
        clones.release_runs(workspace)  # their cards are about the failure
    workspace.clone_state = row.get()
    transaction.on_commit(partial(wakeups.send, wakeups.Audience.CLONERS))
    transaction.on_commit(partial(wakeups.send, wakeups.Audience.WATCHERS, workspace.pk))


def name_for(url: str) -> str:
    """Suggest a workspace's name. The URL may still be refused, so this never fails."""
    last = re.split("[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    return last[:200] or "Repository"


def connections_to_copy(actor: Actor) -> list[tuple[SavedConnection, Connection]]:
    """Only admins may: in another workspace, a token is out of its own workspace's rules."""
    if not actor.is_admin:
        return []
    rows = visible(actor, SavedConnection).select_related("workspace")
    found = ((row, connections.unsealed(row)) for row in rows)
    return [(row, each) for row, each in found if each and each.code_host]


def _require_allowed(actor: Actor, source: Source) -> None:
    """This is only the early answer. Each connection of a fetch is checked again as it is made."""
    if source.transport is Transport.FILE:
        require_admin(actor, "clone a path of this machine")
        if not os.path.isdir(source.path):
            raise Invalid("clone", "That path is not a folder of Helix's machine.")
    elif not (destination := source.destination):
        require_admin(actor, "clone over SSH, which uses this machine's keys. Use https:// instead")
    elif not actor.is_admin and (addresses := outside.resolve(destination)):
        try:
            clones.reach_of(source, by_admin=False).usable(destination, addresses)
        except NotAllowed:
            raise Forbidden("Only an admin can clone from a private address.") from None


def _require_own_token(workspace: Workspace, source: Source, login: Connection | None) -> None:
    """A token that an admin gave for one repository must not open another to someone else."""
    stored = code_host_for(source.url, keyring_of(workspace).code_hosts.values())
    if stored and not (login and login.address == stored.address):
        raise Invalid("token", "The stored token was given for another address. Enter one again.")


def _known_kind(workspace: Workspace, source: Source) -> str:
    """A token that replaces another is for the same code host. Return "" if none is known."""
    hosts = keyring_of(workspace).code_hosts.values() if workspace.clone else ()
    stored = code_host_for(source.url, hosts)
    return stored.kind if stored else _KINDS_BY_HOST.get(source.host, "")


def _with_token(source: Source, kind: str, token: str, *, by_admin: bool) -> Connection:
    # The connection also serves pull requests. With TLS, its name cannot be made to lead elsewhere.
    if not (source.transport is Transport.HTTPS or (by_admin and source.destination)):
        raise Invalid("clone", "With a token, give the repository's https:// address.")
    if not kind:
        raise Invalid("code_host", "Say which code host the token is for.")
    validation.one_of("code_host", kind, list(TITLES))
    # GitLab's groups can be nested. Elsewhere, all before `owner/name` is the server's own path.
    prefix = "" if kind == "gitlab" else source.path.rsplit("/", 2)[0]
    given = {"name": kind, "code_host": kind, "address": source.origin + prefix, "token": token}
    try:
        made = code_hosts.checked(Connection.model_validate(given), None)
    except Invalid as refusal:
        raise Invalid(refusal.field.replace("address", "clone"), refusal.cause) from None
    if not made.as_code_host().repository_at(source.url):
        raise Invalid(
            "clone", f"Give the address of a repository, such as {source.origin}/acme/shop."
        )
    return made


def _copied(actor: Actor, connection_id: str, source: Source) -> Connection:
    require_admin(actor, "copy a connection to another workspace")
    row = visible(actor, SavedConnection).filter(pk=storable(connection_id)).first()
    found = connections.unsealed(row)
    if not (found and found.code_host):
        raise Invalid("connection", "There is no connection to a code host with that id.")
    if not (source.destination and found.as_code_host().repository_at(source.url)):
        raise Invalid("connection", f"That connection is for repositories under {found.address}/.")
    return found


def _store(actor: Actor, workspace: Workspace, connection: Connection) -> None:
    """It replaces the workspace's connection to that code host, and never another one."""
    others = {row.name: connections.unsealed(row) for row in workspace.connections.all()}
    same = sorted(n for n, each in others.items() if each and each.address == connection.address)
    names = chain(same, [connection.name], (f"{connection.name}-{n}" for n in count(2)))
    free = next(name for name in names if name in same or name not in others)
    connection = connection.model_copy(update={"name": free})
    sealed = vault.seal(connection.model_dump_json())
    workspace.connections.update_or_create(name=connection.name, defaults={"sealed": sealed})
    ledger.record(actor.name, "connection.saved", workspace.pk, **connections.shown(connection))
