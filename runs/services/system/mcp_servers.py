"""The MCP servers of an installation. Only admins see or change them."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from django.db.models import QuerySet

from runs import locks
from runs.audit import ledger
from runs.data import vault
from runs.engine.context import mcp_tools
from runs.engine.context.tool_context import context_for
from runs.errors import Invalid, NotFound, Refusal
from runs.models import McpServer, Workspace
from runs.services.access import Actor, require_admin
from runs.shapes import validation
from tools.core.errors import ToolError
from tools.core.text import storable
from tools.external import mcp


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
    new: bool = False,
) -> McpServer:
    """Add a server or, unless `new` is set, replace the server of this name.

    The server must answer. Saving it grants none of its tools.
    """
    require_admin(actor, "add an MCP server")
    words = validation.words("command", command)
    if bool(words) == bool(url.strip()):
        raise Invalid("command", "Give either `command` or `url`.")
    server = mcp.Server(
        name=validation.name("name", name, 24),
        command=words,
        url=url.strip() and validation.url("url", url),
        variables=(validation.variables if words else validation.headers)(
            "variables", variables or {}
        ),
        plain=[name for name in variables or {} if name in plain],
        network=network,
    )
    if new and McpServer.objects.filter(name=name).exists():
        raise Invalid(
            "name", "This name is taken. Choose another, or first remove the server that has it."
        )
    offers = _discover(server)
    with locks.atomic():
        sealed = {"sealed": vault.seal(server.model_dump_json())}
        saved, _ = McpServer.objects.update_or_create(name=name, defaults=sealed)
        mcp_tools.remember(saved, offers, actor.name)
        ledger.record(actor.name, "mcp_server.saved", name=name, where=where(saved))
    return saved


def refresh(*, actor: Actor, server_id: str) -> McpServer:
    saved = _find(actor, server_id)
    if not (settings := vault.unseal(saved.sealed)):
        raise Refusal("This server was stored under another secret key. Add it again.")
    mcp_tools.remember(saved, _discover(mcp.Server.model_validate_json(settings)), actor.name)
    return _find(actor, server_id)


def remove(*, actor: Actor, server_id: str) -> None:
    saved = _find(actor, server_id)
    with locks.atomic():
        mcp_tools.remember(saved, [], actor.name)
        saved.delete()
        ledger.record(actor.name, "mcp_server.removed", name=saved.name)


def where(saved: McpServer) -> str:
    """Return only the server's program or host, because arguments and paths may hold keys."""
    server = mcp.Server.model_validate_json(vault.unseal(saved.sealed) or '{"name": ""}')
    return "".join(server.command[:1]) or validation.host_of(server.url)


def _find(actor: Actor, server_id: str) -> McpServer:
    if saved := listing(actor=actor).filter(pk=storable(server_id)).first():
        return saved
    raise NotFound("There is no such MCP server.")


def _discover(server: mcp.Server) -> list[mcp.Offer]:
    with tempfile.TemporaryDirectory(prefix="helix-mcp-") as folder:
        (empty := Path(folder, "workspace").resolve()).mkdir()
        context = replace(context_for(Workspace(path=str(empty))), scratch=Path(folder, "scratch"))
        try:
            return mcp.discover(server, context)
        except ToolError as error:
            raise Invalid("command" if server.command else "url", storable(str(error))) from None
