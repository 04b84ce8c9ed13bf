"""The admins' pages of MCP servers and plug-ins."""

from typing import Any

from django import forms
from django.http import QueryDict

from runs.data import storage
from runs.models import McpServer
from runs.services.system import mcp_servers
from runs.services.versions import Version
from runs.services.workspaces import dependents
from runs.web.administration.base import AdminConfirmation, AdminPage
from runs.web.forms.fields import LinesField, PairsField, SecretArea, code_input
from runs.web.forms.form import PageForm, Section
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage
from tools.core.text import count, some


class ServerForm(PageForm):
    name = forms.CharField(help_text="Its tools' names begin with this.", widget=code_input())
    command = forms.CharField(
        required=False,
        help_text="A program that speaks MCP over stdio. It runs in the sandbox.",
        widget=code_input("mcp-server-git", autocomplete="off"),
    )
    url = forms.CharField(
        label="Or its URL",
        required=False,
        help_text="For a server that speaks streamable HTTP.",
        widget=code_input(autocomplete="off"),
    )
    variables = PairsField(
        help_text="One NAME=value per line. With a URL, they are headers.", widget=SecretArea()
    )
    plain = LinesField(
        label="Names that are not secret",
        help_text="One per line. The values of all others are never shown again.",
    )
    network = forms.BooleanField(label="The command needs the network", required=False)
    hosts = LinesField(
        label="Hosts that it may reach",
        help_text="One per line. In a draft or a listed workspace, the command reaches only these.",
    )

    layout = [Section([["name", "command", "url"], ["variables", "plain"], ["network", "hosts"]])]
    submit_label = "Add the server"


class Extensions(AdminPage[ServerForm]):
    template = "administration/extensions.html"

    def make_form(self, data: QueryDict | None) -> ServerForm:
        return ServerForm(data)

    def context(self) -> dict[str, Any]:
        servers = mcp_servers.listing(actor=self.actor)
        return {
            "servers": [(server, mcp_servers.where(server)) for server in servers],
            "plugins": storage.plugins(),
            "folder": storage.home() / "plugins",
        }

    def submit(self, form: ServerForm) -> Done:
        saved = mcp_servers.save(actor=self.actor, new=True, **form.cleaned_data)
        tools = count(saved.tools.count(), "tool")
        message = f"{saved.name} is added, and offers {tools}. Grant them in a workspace's Tools."
        return Done("/extensions/", message)


class EditServer(AdminPage[ServerForm]):
    back = "/extensions/"

    def load(self) -> None:
        self.server = mcp_servers.find_server(self.actor, self.kwargs["id"])
        self.title = f"Edit the MCP server {self.server.name}"

    def make_form(self, data: QueryDict | None) -> ServerForm:
        form = ServerForm(data, initial=mcp_servers.shown(self.server))
        form.submit_label = "Save the server"
        del form.fields["name"]
        where = mcp_servers.where(self.server)
        form.fields["command"].widget.attrs["placeholder"] = ""
        form.fields["command"].help_text = (
            f"Leave this and the URL empty to keep `{where}`. "
            "The rest of it is not shown, as it may hold a key."
        )
        form.fields["variables"].help_text += " Leave `(stored)` to keep a value."
        return form

    def version(self) -> Version:
        return Version.of(self.server, ["sealed"])

    def submit(self, form: ServerForm) -> Done:
        before = _tools_of(self.server)
        saved = mcp_servers.update(
            actor=self.actor, server_id=self.server.pk, expected=self.expected, **form.cleaned_data
        )
        return Done(self.back, f"{saved.name} is saved.", _withdrawn(before, saved))


class RefreshServer(ButtonPage, AdminPage[PageForm]):
    back = "/extensions/"

    def load(self) -> None:
        self.server = mcp_servers.find_server(self.actor, self.kwargs["id"])
        self.title = f"List the tools of {self.server.name} again"

    def submit(self, form: PageForm) -> Done:
        before = _tools_of(self.server)
        saved = mcp_servers.refresh(actor=self.actor, server_id=self.server.pk)
        message = f"{saved.name} offers {count(saved.tools.count(), 'tool')}."
        return Done(self.back, message, _withdrawn(before, saved))


class RemoveServer(AdminConfirmation):
    back = "/extensions/"
    button = "Remove the server"
    explanation = "Its settings are deleted, and no run can use its tools any more."

    def load(self) -> None:
        self.server = mcp_servers.find_server(self.actor, self.kwargs["id"])
        self.title = f"Remove the MCP server {self.server.name}?"

    def find_dependents(self) -> list[str]:
        return dependents.of_mcp_server(self.server)

    def confirm(self) -> Done:
        mcp_servers.remove(actor=self.actor, server_id=self.server.pk)
        return Done(self.back, f"{self.server.name} is removed.")


def _tools_of(server: McpServer) -> dict[str, str]:
    return dict(server.tools.values_list("pk", "name"))


def _withdrawn(before: dict[str, str], server: McpServer) -> str:
    now = _tools_of(server)
    gone = [name for pk, name in before.items() if pk not in now]
    return f"These tools changed or are gone, and lost their grants: {some(gone)}." if gone else ""
