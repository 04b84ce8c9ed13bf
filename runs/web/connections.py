"""A workspace's page of connections and named secrets, and the admins' page of extensions."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from runs.data import storage
from runs.services.system import mcp_servers
from runs.services.workspaces import connections
from runs.shapes.settings import fields_of
from runs.web import fields
from runs.web.fields import Field
from runs.web.frame import actor_of, typed, workspace_context
from runs.web.refusals import FORM_METHODS, go_to
from tools.secrets.connections import Connection

_SETTINGS = fields_of(Connection)
_SERVER = [
    Field("name", "text", help="Its tools' names begin with it.", required=True),
    Field(
        "command", "text", help="For stdio. It runs in the sandbox.", placeholder="mcp-server-git"
    ),
    Field("url", "text", help="Or, for streamable HTTP."),
    Field("variables", "pairs", help="NAME=value, one a line. With a URL, they are headers."),
    Field("plain", "lines", help="The names of those that are not secret, one a line."),
    Field("network", "checkbox", help="The command needs it."),
]


@FORM_METHODS
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    if request.method == "POST":
        contents = dict(
            zip(
                request.POST.getlist("content_name"),
                request.POST.getlist("content_secret"),
                strict=False,
            )
        )
        given = {"name": "", **fields.read(_fields({}), request.POST)}
        if "field.plain" in request.POST:
            given.setdefault("plain", [])  # an emptied list takes every mark away
        given["contents"] = {
            name: text.replace("\r\n", "\n") for name, text in contents.items() if name
        }
        connections.save(actor=actor, workspace_id=id, new="new" in request.POST, **given)
        return go_to(request, request.path)
    context, preset = workspace_context(actor, id, "connections"), request.GET.get("preset", "")
    listed = [
        (s, connections.settings_of(actor, s)) for s in context["workspace"].connections.all()
    ]
    context |= {
        "connections": [(saved, values, _form(values)) for saved, values in listed],
        "presets": [*connections.PRESETS, "other"],
        "preset": preset,
        "new": _form(_starting_values(preset)),
    }
    return render(request, "workspaces/connections.html", context)


@require_POST
def remove(request: HttpRequest, id: str) -> HttpResponse:
    saved = connections.remove(actor=actor_of(request), connection_id=id)
    return go_to(request, reverse("connections", args=[saved.workspace_id]))


@require_POST
def set_secret(request: HttpRequest, id: str) -> HttpResponse:
    name, value = typed(request, "name").strip(), typed(request, "secret")
    connections.set_secret(actor=actor_of(request), workspace_id=id, name=name, value=value)
    return go_to(request, reverse("connections", args=[id]))


@require_POST
def remove_secret(request: HttpRequest, id: str) -> HttpResponse:
    secret = connections.remove_secret(actor=actor_of(request), secret_id=id)
    return go_to(request, reverse("connections", args=[secret.workspace_id]))


@FORM_METHODS
def extensions(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    servers = mcp_servers.listing(actor=actor)
    if request.method != "POST":
        listed = [(server, mcp_servers.where(server)) for server in servers]
        context = {
            "servers": listed,
            "fields": _SERVER,
            "plugins": storage.plugins(),
            "folder": storage.home() / "plugins",
        }
        return render(request, "extensions.html", context)
    if "remove" in request.POST:
        mcp_servers.remove(actor=actor, server_id=typed(request, "remove"))
    elif "refresh" in request.POST:
        mcp_servers.refresh(actor=actor, server_id=typed(request, "refresh"))
    else:
        mcp_servers.save(
            actor=actor, new=True, **{"name": "", **fields.read(_SERVER, request.POST)}
        )
    return go_to(request, request.path)


def _starting_values(preset: str) -> dict[str, Any]:
    values = connections.PRESETS.get(preset, {})
    plain = connections.plain_by_default(values.get("variables", {}))
    return {"name": preset.replace("other", ""), "plain": plain, **values}


def _fields(values: dict[str, Any]) -> list[Field]:
    """The template has controls of its own for `contents`."""
    return [
        fields.from_setting(setting, values.get(name))
        for name, setting in _SETTINGS.items()
        if name != "contents"
    ]


def _form(values: dict[str, Any]) -> dict[str, Any]:
    return {"fields": _fields(values), "contents": [*values.get("contents", {}).items(), ("", "")]}
