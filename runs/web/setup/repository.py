"""The forms of a workspace that is a clone: making one, its settings, and fetching."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse

from runs.errors import Conflict
from runs.models import CloneStatus, Network, Role, Workspace
from runs.services.access import Actor
from runs.services.versions import Version
from runs.services.workspaces import clones, workspaces
from runs.web.forms.fields import SecretInput, code_input
from runs.web.forms.form import PageForm, Section
from runs.web.forms.in_workspace import WorkspacePage
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage, FormPage
from tools.clones.sources import LONGEST_URL
from tools.secrets.code_hosts import TITLES

_LOGIN = [["token"], ["code_host"], ["connection"]]
_OTHER_HOSTS = [(kind, f"A {title} server") for kind, title in TITLES.items()]


class _OriginForm(PageForm):
    clone = forms.CharField(
        label="Git URL",
        max_length=LONGEST_URL,
        widget=code_input("https://github.com/acme/shop.git"),
    )
    branch = forms.CharField(
        required=False, max_length=200, widget=code_input("The default branch")
    )
    token = forms.CharField(
        label="Access token",
        required=False,
        widget=SecretInput(),
        help_text="It is stored as a connection of this workspace, and no run ever gets it.",
    )
    code_host = forms.ChoiceField(
        label="The token is for",
        required=False,
        choices=[("", "github.com or gitlab.com"), *_OTHER_HOSTS],
    )
    connection = forms.ChoiceField(label="Or copy a connection", required=False)

    def __init__(self, actor: Actor, data: QueryDict | None = None, **options: Any) -> None:
        super().__init__(data, **options)
        offered = [
            (row.pk, f"{row.name} of {row.workspace.name} ({connection.address})")
            for row, connection in clones.connections_to_copy(actor)
        ]
        if offered or self.data.get("connection"):
            self.offer("connection", [("", "None"), *offered])
        else:
            del self.fields["connection"]


class CloneForm(_OriginForm):
    name = forms.CharField(
        label="Name of the clone",
        required=False,
        max_length=200,
        widget=forms.TextInput({"placeholder": "The repository's name"}),
    )

    layout = [
        Section([["clone"]]),
        Section(_LOGIN, "Token, for a private repository or pull requests", folded=True),
        Section([["name"], ["branch"]], "Name and branch", folded=True),
    ]
    submit_label = "Clone the repository"


class CloneRepository(FormPage[CloneForm]):
    title = "Clone a repository"
    back = "/workspaces/new/"
    embedded = True

    def make_form(self, data: QueryDict | None) -> CloneForm:
        return CloneForm(self.actor, data)

    def submit(self, form: CloneForm) -> Done:
        given = dict(form.cleaned_data)
        given["name"] = given["name"] or clones.name_for(given["clone"])
        made = workspaces.create(actor=self.actor, distinct=True, network=Network.LISTED, **given)
        return Done(reverse("workspace", args=[made.pk]))


class RepositoryForm(_OriginForm):
    layout = [Section([["clone"], ["branch"]]), Section(_LOGIN, "Give a new token", folded=True)]

    def __init__(self, actor: Actor, data: QueryDict | None, workspace: Workspace) -> None:
        super().__init__(
            actor, data, initial={"clone": workspace.clone, "branch": workspace.branch}
        )
        self.fields["branch"].help_text = "The folder and new drafts follow this branch."
        self.offer(
            "code_host", [("", "The same host as before, github.com or gitlab.com"), *_OTHER_HOSTS]
        )
        has_failed = bool(workspace.clone) and workspace.clone_state.status == CloneStatus.FAILED
        self.submit_label = "Save and try again" if has_failed else "Save and fetch"
        # An old tab may still send another address, and the service then says why it is too late.
        if not has_failed and self.data.get("clone", workspace.clone) == workspace.clone:
            del self.fields["clone"]


class Repository(WorkspacePage[RepositoryForm]):
    template = "workspaces/repository.html"
    tab = "repository"
    readable_by_all = True

    def make_form(self, data: QueryDict | None) -> RepositoryForm:
        return RepositoryForm(self.actor, data, self.workspace)

    def version(self) -> Version:
        return Version.of(self.workspace, ["clone", "branch"])

    def submit(self, form: RepositoryForm) -> Done:
        if not self.workspace.clone:
            raise Conflict(clones.NOT_A_CLONE)
        place: dict[str, Any] = {"actor": self.actor, "workspace_id": self.workspace.pk}
        workspaces.update(**place, expected=self.expected, **form.cleaned_data)
        clones.fetch(**place)
        return Done(self.back, "The settings are saved.")


class FetchNow(ButtonPage, WorkspacePage[PageForm]):
    title = "Fetch the repository"
    tab = "repository"
    role = Role.OPERATOR

    def submit(self, form: PageForm) -> Done:
        clones.fetch(actor=self.actor, workspace_id=self.workspace.pk)
        return Done(self.back)
