"""The MCP servers of an installation. Only admins see or change them."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.db.models import QuerySet

from runs import locks
from runs.audit import ledger
from runs.data import vault
from runs.data.vault import HIDDEN
from runs.engine.context import mcp_tools
from runs.engine.context.tool_context import context_for
from runs.errors import Invalid, NotFound, Refusal
from runs.models import McpServer, Workspace
from runs.services.access import Actor, require_admin
from runs.services.versions import Version, require_free, require_unchanged
from runs.shapes import validation
from tools.core.errors import ToolError
from tools.core.text import storable
from tools.external import mcp, mcp_session


def listing(*, actor: Actor) -> QuerySet[McpServer]:
    require_admin(actor, "manage MCP servers")
    return McpServer.objects.prefetch_related("tools")


def save(
    *,
    actor: Actor,
    name: str,
    command: str | Sequence[str] = (),
    url: str = "",
    variables: Mapping[str, str] | None = None,
    plain: Sequence[str] = (),
    network: bool = False,
    hosts: Sequence[str] = (),
    new: bool = False,
    expected: Version | None = None,
) -> McpServer:
    """Add a server or, unless `new` is set, replace the server of this name.

    The server must answer. Saving it grants none of its tools.
    """
    require_admin(actor, "add an MCP server")
    words = validation.words("command", command)
    if bool(words) == bool(url.strip()):
        raise Invalid("command", "Give either a command or a URL.")
    server = mcp.Server(
        name=validation.name("name", name, 24),
        command=words,
        url=url.strip() and validation.url("url", url),
        variables=(validation.variables if words else validation.headers)(
            "variables", variables or {}
        ),
        plain=[name for name in variables or {} if name in plain],
        network=network,
        hosts=list(dict.fromkeys(validation.host("hosts", host) for host in hosts)),
    )
    if server.hosts and not (server.command and server.network):
        raise Invalid("hosts", "Hosts are only for a command that needs the network.")
    namesakes = McpServer.objects.filter(name=name)
    if new:
        require_free(namesakes)
    described = _discover(server)
    with locks.atomic():
        locks.in_order(namesakes)
        require_unchanged(expected)
        if new:
            require_free(namesakes)
        sealed = {"sealed": vault.seal(server.model_dump_json())}
        saved, _ = McpServer.objects.update_or_create(name=name, defaults=sealed)
        _remember(saved, described, actor)
        ledger.record(actor.name, "mcp_server.saved", name=name, where=where(saved))
    return saved


def update(
    *, actor: Actor, server_id: str, expected: Version | None = None, **changes: Any
) -> McpServer:
    """Change some of the settings that `save` takes. Tools that stay the same keep their grants.

    A variable whose value is HIDDEN keeps its stored value, unless the server has moved.
    """
    saved = find_server(actor, server_id)
    old = _settings_of(saved)
    settings = old.model_dump() | changes
    if changes.get("command") or changes.get("url"):
        settings["command"] = validation.words("command", changes.get("command", ()))
        settings["url"] = changes.get("url", "").strip()
    else:
        settings["command"], settings["url"] = old.command, old.url
    has_moved = settings["command"] != old.command or settings["url"] != old.url
    given = changes.get("variables", shown(saved)["variables"])
    kept = [name for name, value in given.items() if value == HIDDEN]
    for name in kept:
        if name not in old.variables:
            raise Invalid("variables", f"{name} has no stored value to keep. Enter its value.")
        if has_moved:
            cause = "A stored secret is never given to another command or address."
            raise Invalid("variables", f"Enter the value of {name} again. {cause}")
        if name in settings["plain"]:
            raise Invalid("plain", f"{name} is stored as a secret. Enter its value again first.")
    settings["variables"] = {**given, **{name: old.variables[name] for name in kept}}
    return save(actor=actor, expected=expected or Version.of(saved, ["sealed"]), **settings)


def shown(saved: McpServer) -> dict[str, Any]:
    """Return the settings that an admin may read again."""
    server = _settings_of(saved)
    variables = {
        name: value if name in server.plain else HIDDEN for name, value in server.variables.items()
    }
    return {"variables": variables, **server.model_dump(include={"plain", "network", "hosts"})}


def refresh(*, actor: Actor, server_id: str) -> McpServer:
    saved = find_server(actor, server_id)
    if not (settings := vault.unseal(saved.sealed)):
        raise Refusal(
            "This server was stored under another secret key. Edit it to enter its settings again."
        )
    _remember(saved, _discover(mcp.Server.model_validate_json(settings)), actor)
    return find_server(actor, server_id)


def remove(*, actor: Actor, server_id: str) -> None:
    saved = find_server(actor, server_id)
    with locks.atomic():
        mcp_tools.remember(saved, [], actor.name)
        saved.delete()
        ledger.record(actor.name, "mcp_server.removed", name=saved.name)


def where(saved: McpServer) -> str:
    """Return only the server's program or host, because arguments and paths may hold keys."""
    server = _settings_of(saved)
    return "".join(server.command[:1]) or validation.host_of(server.url)


def find_server(actor: Actor, server_id: str) -> McpServer:
    if saved := listing(actor=actor).filter(pk=storable(server_id)).first():
        return saved
    raise NotFound("There is no such MCP server.")


def _settings_of(saved: McpServer) -> mcp.Server:
    """Settings that were stored under another secret key are gone."""
    unsealed = vault.unseal(saved.sealed)
    return mcp.Server.model_validate_json(unsealed) if unsealed else mcp.Server(name=saved.name)


def _remember(saved: McpServer, described: mcp.Description, actor: Actor) -> None:
    """Only an admin's action renews the instructions, so a server cannot change them by itself."""
    with locks.atomic():
        McpServer.objects.filter(pk=saved.pk).update(instructions=described.instructions)
        mcp_tools.remember(saved, described.offers, actor.name)


def _discover(server: mcp.Server) -> mcp.Description:
    with tempfile.TemporaryDirectory(prefix="helix-mcp-") as folder:
        (empty := Path(folder, "workspace").resolve()).mkdir()
        context = replace(context_for(Workspace(path=str(empty))), scratch=Path(folder, "scratch"))
        try:
            return mcp_session.discover(server, context)
        except ToolError as error:
            raise Invalid("command" if server.command else "url", storable(str(error))) from None
