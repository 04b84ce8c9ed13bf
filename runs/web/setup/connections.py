"""A workspace's connections."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse

from runs.data.vault import HIDDEN
from runs.errors import Invalid
from runs.models import SavedConnection
from runs.services.access import require_admin
from runs.services.versions import Version
from runs.services.workspaces import code_hosts, connections, dependents, git_presets
from runs.shapes.settings import fields_of
from runs.web.forms import generated
from runs.web.forms.fields import SecretArea, TextField, code_input
from runs.web.forms.form import PageForm, Section
from runs.web.forms.in_workspace import WorkspaceConfirmation, WorkspacePage
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage
from runs.web.setup.code_hosts import CodeHostForm
from runs.web.setup.secrets import SecretForm
from tools.core.text import some
from tools.secrets.code_hosts import TITLES
from tools.secrets.connections import Connection

_SETTINGS = {
    name: each
    for name, each in fields_of(Connection).items()
    if name not in ("contents", *code_hosts.OWN_FIELDS)
}
_ABOUT_SECRETS = (
    "Values are stored encrypted, and are never shown again unless you list their names as not "
    "secret. Leave `(stored)` to keep a value. Secrets are redacted from what commands print."
)


class ConnectionForm(PageForm):
    file_variable = forms.CharField(
        label="Another variable that names a file",
        required=False,
        help_text="Such as KUBECONFIG. Commands get the file for as long as they run.",
        widget=code_input(),
    )
    file_text = TextField(
        label="That file's text", required=False, strip=False, widget=SecretArea()
    )

    submit_label = "Save the connection"

    def __init__(self, data: QueryDict | None, values: dict[str, Any]) -> None:
        super().__init__(data, initial=values)
        self.fields.update(generated.from_settings(_SETTINGS))
        for name in ("variables", "headers"):
            self.fields[name].widget = SecretArea()
        self.file_names = list(values.get("contents", {}))
        for name in self.file_names:
            self.fields[f"file.{name}"] = TextField(
                label=f"The text of the file {name}",
                required=False,
                strip=False,
                initial=values["contents"][name],
                widget=SecretArea(),
            )
        files = [[f"file.{name}"] for name in self.file_names]
        self.layout = [
            Section([["name", "description"], ["programs", "hosts"], ["development"]]),
            Section([["variables", "plain"], *files], "Credentials", _ABOUT_SECRETS),
            Section([["headers", "reads"]], "For an HTTP API", folded=True),
            Section(
                [["file_variable", "file_text"], ["files", "sockets", "folders"]],
                "Files, sockets and folders",
                folded=True,
            ),
        ]

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given.get("file_text", "").strip() and not given.get("file_variable"):
            self.add_error("file_variable", "Name the variable that points to this file.")
        return given

    def settings(self) -> dict[str, Any]:
        given = self.cleaned_data
        contents = {name: given[f"file.{name}"] for name in self.file_names}
        if given["file_variable"]:
            contents[given["file_variable"]] = given["file_text"]
        contents = {name: _kept_or(text) for name, text in contents.items()}
        return {name: given[name] for name in _SETTINGS} | {"contents": contents}

    def warning(self) -> str:
        """Name the values that were left empty, since a connection does not store those."""
        given = self.settings()
        values = given["variables"] | given["headers"] | given["contents"]
        empty = [name for name, value in values.items() if not value]
        return f"These had no value, so the connection lacks them: {some(empty)}." if empty else ""

    def field_at_fault(self, refusal: Invalid) -> str:
        if refusal.field == "contents":
            return f"file.{self.file_names[0]}" if self.file_names else "file_variable"
        return refusal.field.partition(".")[0]


AnyForm = ConnectionForm | CodeHostForm


class Connections(WorkspacePage[AnyForm]):
    template = "workspaces/connections.html"
    tab = "connections"
    readable_by_all = True

    def authorize(self) -> None:
        require_admin(self.actor, "define a connection")

    def make_form(self, data: QueryDict | None) -> AnyForm:
        preset = self.request.GET.get("preset", "")
        if preset in TITLES:
            return CodeHostForm(data, preset, None)
        for_git = git_presets.for_server(self.request.GET.get("git", ""))
        values = for_git or connections.PRESETS.get(preset, {})
        plain = connections.plain_by_default(values.get("variables", {}))
        name = preset if preset in connections.PRESETS else ""
        return ConnectionForm(data, {"name": name, "plain": plain, **values})

    def context(self) -> dict[str, Any]:
        listed = self.workspace.connections.all()
        return super().context() | {
            "connections": [(each, connections.settings_of(self.actor, each)) for each in listed],
            "presets": [*connections.PRESETS, "other"],
            "code_hosts": TITLES,
            "secret_form": SecretForm(action=reverse("set-secret", args=[self.workspace.pk])),
        }

    def submit(self, form: AnyForm) -> Done:
        saved = connections.save(
            actor=self.actor, workspace_id=self.workspace.pk, new=True, **form.settings()
        )
        return Done(self.back, f"The connection {saved.name} is added.", form.warning())


class EditConnection(WorkspacePage[AnyForm]):
    tab = "connections"

    def load(self) -> None:
        self.saved = self.load_row(SavedConnection)
        self.title = f"Edit the connection {self.saved.name}"

    def authorize(self) -> None:
        require_admin(self.actor, "change a connection")

    def make_form(self, data: QueryDict | None) -> AnyForm:
        values = connections.settings_of(self.actor, self.saved)
        if values["code_host"]:
            return CodeHostForm(data, values["code_host"], values)
        return ConnectionForm(data, values)

    def version(self) -> Version:
        return Version.of(self.saved, ["name", "sealed"])

    def submit(self, form: AnyForm) -> Done:
        old_name = self.saved.name
        saved = connections.save(
            actor=self.actor,
            workspace_id=self.workspace.pk,
            old_name=old_name,
            expected=self.expected,
            **form.settings(),
        )
        left_behind = (
            [] if saved.name == old_name else dependents.of_named(self.workspace, old_name)
        )
        warning = " ".join([*left_behind, form.warning()]).strip()
        return Done(self.back, f"The connection {saved.name} is saved.", warning)


class TryConnection(ButtonPage, WorkspacePage[PageForm]):
    title = "Test the connection"
    tab = "connections"

    def load(self) -> None:
        self.saved = self.load_row(SavedConnection)

    def submit(self, form: PageForm) -> Done:
        trial = code_hosts.try_out(actor=self.actor, connection_id=self.saved.pk)
        return (
            Done(self.back, trial.message) if trial.ok else Done(self.back, warning=trial.message)
        )


class RemoveConnection(WorkspaceConfirmation):
    tab = "connections"
    button = "Remove the connection"
    explanation = "Its credentials are deleted, and whatever needs it fails."

    def load(self) -> None:
        self.saved = self.load_row(SavedConnection)
        self.title = f"Remove the connection {self.saved.name}?"

    def find_dependents(self) -> list[str]:
        return dependents.of_named(self.workspace, self.saved.name)

    def confirm(self) -> Done:
        connections.remove(actor=self.actor, connection_id=self.saved.pk)
        return Done(self.back, f"The connection {self.saved.name} is removed.")


def _kept_or(text: str) -> str:
    """A line ending after `(stored)`, or in an empty box, does not make a new file."""
    return text.strip() if text.strip() in ("", HIDDEN) else text
