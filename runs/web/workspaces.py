"""Making a workspace, and the tabs that only show something: its runs and its files."""

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from runs.downloads import download
from runs.models import Network
from runs.services.access import Actor
from runs.services.workspaces import example, files, workspaces
from runs.web import diffs, overview
from runs.web.forms.fields import code_input
from runs.web.forms.form import PageForm
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage, FormPage
from runs.web.frame import actor_of, workspace_context
from runs.web.setup.repository import CloneForm


class EmptyFolderForm(PageForm):
    name = forms.CharField(max_length=200)

    submit_label = "Create the workspace"


class OwnFolderForm(PageForm):
    name = forms.CharField(label="Workspace name", max_length=200)
    path = forms.CharField(label="Folder", widget=code_input("/srv/projects/shop"))

    submit_label = "Add the workspace"


def ways_to_begin(actor: Actor) -> dict[str, PageForm]:
    """Return the context of `workspaces/ways_to_begin.html`."""
    action = reverse("create-workspace")
    return {
        "empty_folder_form": EmptyFolderForm(action=action),
        "clone_form": CloneForm(actor, action=reverse("clone-repository")),
        "own_folder_form": OwnFolderForm(action=action),
    }


@require_safe
def new(request: HttpRequest) -> HttpResponse:
    return render(request, "workspaces/new.html", ways_to_begin(actor_of(request)))


class CreateWorkspace(FormPage[PageForm]):
    title = "New workspace"
    back = "/workspaces/new/"
    embedded = True

    def make_form(self, data: QueryDict | None) -> PageForm:
        return OwnFolderForm(data) if data and "path" in data else EmptyFolderForm(data)

    def submit(self, form: PageForm) -> Done:
        workspace = workspaces.create(
            actor=self.actor, distinct=True, network=Network.LISTED, **form.cleaned_data
        )
        location = reverse("workspace", args=[workspace.pk])
        return Done(location, f"The workspace {workspace.name} is ready.")


class CreateExample(ButtonPage):
    title = "Create the example workspace"
    back = "/workspaces/new/"

    def submit(self, form: PageForm) -> Done:
        runbook = example.create(actor=self.actor)
        location = reverse("runbook", args=[runbook.pk])
        return Done(location, "The example is ready. Run its runbook to see Helix at work.")


@require_safe
def run_page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    context = workspace_context(actor, id, "workspace-runs")
    filters = {"workspace": id, "page": request.GET.get("page", "")}
    context |= overview.listing(actor, filters)
    return render(request, "workspaces/runs.html", context)


@require_safe
def file_page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    sight = files.look(actor=actor, workspace_id=id, path=request.GET.get("path", ""))
    if "image" in request.GET:
        if sight.image is None:
            raise Http404
        return download(sight.image.data, sight.image.media_type, sight.path.rpartition("/")[2])
    parts = sight.path.split("/") if sight.path else []
    context = {
        "sight": sight,
        "crumbs": [(part, "/".join(parts[: index + 1])) for index, part in enumerate(parts)],
        "prefix": sight.path and f"{sight.path}/",
        "rows": diffs.DiffBudget().rows_of_file(sight.text, sight.path),
    }
    return render(request, "workspaces/files.html", workspace_context(actor, id, "files") | context)
