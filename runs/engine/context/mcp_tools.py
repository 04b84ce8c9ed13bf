"""The tools of MCP servers, built from their stored descriptions.

A grant is for one exact description of a tool, and is withdrawn if the server changes it.
"""

import json
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

from django.db import connection

from runs import locks
from runs.audit import ledger
from runs.data import storage, vault
from runs.keeper import client
from runs.keeper.protocol import McpCall
from runs.models import HELIX, McpServer, McpTool, Run, Workspace
from tools.base import Assessment, Effect, Result, Tool
from tools.changes.capture.recording import recording
from tools.context import Context
from tools.core.errors import Refused
from tools.core.risk import Risk
from tools.core.text import head_and_tail
from tools.external import mcp
from tools.external.mcp import Offer, Server
from tools.network.namespaces import why_no_private_networks
from tools.registry import own_tools


def all_tools() -> dict[str, Tool]:
    rows = McpTool.objects.values_list("name", "offer", "server", "server__sealed")
    return {name: tool for name, *rest in rows if (tool := _as_tool(name, *rest))}


def instructions_for(granted: Collection[str]) -> dict[str, str]:
    """Return the instructions of each server that one of these tools belongs to, by its name."""
    servers = McpServer.objects.filter(tools__name__in=granted).exclude(instructions="")
    return dict(servers.values_list("name", "instructions"))


def remember(server: McpServer, offers: Sequence[Offer], actor: str) -> None:
    """Store the tools that a server offers. A tool that changed or is gone loses its grants."""
    with locks.atomic():
        if not McpServer.objects.select_for_update(no_key=True).filter(pk=server.pk).exists():
            return  # it was removed meanwhile
        known = {
            Offer(**json.loads(row.offer)).digest: row
            for row in McpTool.objects.filter(server=server)
        }
        new = {offer.digest: offer for offer in {each.name: each for each in offers}.values()}
        gone = [row.name for digest, row in known.items() if digest not in new]
        server.tools.filter(name__in=gone).delete()
        taken = {
            *own_tools(),
            *storage.plugins().tools,
            *McpTool.objects.values_list("name", flat=True),
        }
        for offer in (offer for digest, offer in new.items() if digest not in known):
            taken.add(name := mcp.local_name(server.name, offer.name, taken))
            server.tools.create(name=name, offer=json.dumps(asdict(offer)))
        withdraw(gone, actor)


def withdraw(names: Collection[str], actor: str) -> None:
    """Take the named tools out of every workspace's grants."""
    if not names:
        return
    holding = Workspace.objects.filter(tool_risks__has_any_keys=list(names))
    ids = list(holding.values_list("pk", flat=True))
    with locks.workspace(*ids):
        for workspace in holding.filter(pk__in=ids):
            lost = [name for name in workspace.tool_risks if name in names]
            workspace.grants = [name for name in workspace.grants if name not in lost]
            workspace.tool_risks = {k: v for k, v in workspace.tool_risks.items() if k not in lost}
            workspace.save(update_fields=["grants", "tool_risks"])
            ledger.record(actor, "grants.withdrawn", workspace.pk, tools=lost)


@lru_cache(maxsize=1024)
def _as_tool(name: str, described: str, server_id: str, sealed: str) -> Tool | None:
    if not (settings := vault.unseal(sealed)):
        return None
    server, offer = Server.model_validate_json(settings), Offer(**json.loads(described))

    def assess(context: Context, /, **_: Any) -> Assessment:
        risk = context.risks.get(name, Risk.DESTRUCTIVE)
        reason = (
            f"It is {offer.name} of the MCP server {server.name}, "
            f"granted as {risk}. It is not rehearsed."
        )
        reach = server.reach_in(context)
        if reach is not None and (problem := why_no_private_networks(context.sandbox)):
            raise Refused(
                f"The MCP server {server.name} cannot use the network, as Helix's gateway does "
                f"not work here. {problem}"
            )
        return Assessment(
            risk,
            (reason,),
            cautions=_on_its_network(server, reach),
            effect=Effect.NONE if risk is Risk.SAFE else Effect.IRREVERSIBLE,
            reach=reach,
            unconfined="" if server.url else context.sandbox.problem,
        )

    def call(context: Context, /, **args: Any) -> Result:
        asked = McpCall(
            run=context.run_id,
            key=context.idempotency_key,
            server=server_id,
            tool=offer.name,
            digest=offer.digest,
            args=args,
            writes=context.risks.get(name) is not Risk.SAFE,
            reach=server.reach_in(context),
        )
        mcp.redact_secrets_of(server, context)
        if server.url or not asked.writes:
            return _call(asked, context)
        result, changes = recording(context, lambda: _call(asked, context))
        return replace(result, changes=changes)

    schema = {"type": "object", "properties": {}, **offer.schema}
    description = head_and_tail(offer.description, 2000) or offer.name
    return Tool(
        name,
        description,
        schema,
        mcp.parser_for(schema),
        call,
        Risk.DESTRUCTIVE,
        Effect.IRREVERSIBLE,
        timeout=300,
        predicate=assess,
        origin=f"{mcp.ORIGIN} {server.name}",
    )


def _on_its_network(server: Server, reach: Sequence[str] | None) -> tuple[str, ...]:
    if not (server.command and server.network):
        return ()
    if reach is None:
        return ("Its server shares this machine's network, and can reach any host.",)
    if not reach:
        return ("Its server has no hosts, so the gateway will refuse every connection.",)
    return (f"It can reach only {', '.join(f'`{host}`' for host in reach)}.",)


def _call(asked: McpCall, context: Context) -> Result:
    with closing(connection):
        lease = Run.objects.values_list("driver", flat=True).get(pk=asked.run)
        keeper = client.keeper_of(lease or "")
    answer = client.call_mcp_tool(keeper, asked, context.checkpoint)
    if answer.offers is not None:
        with closing(connection):
            if saved := McpServer.objects.filter(pk=asked.server).first():
                remember(saved, answer.offers, HELIX)
    images, remarks = mcp.images_of(answer, context)
    return Result(
        answer.output,
        ok=answer.ok,
        remark="\n".join(filter(None, [answer.remark, *remarks])),
        images=images,
        interrupted=answer.interrupted or (not answer.ok and context.stop.is_set()),
        hosts=answer.hosts,
    )
