"""A workspace's library of runbooks: the list, the editor, and the form that starts one."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from runs.models import SavedRunbook
from runs.planners.runbook import reader
from runs.planners.runbook.format import Input, Runbook
from runs.services.access import find
from runs.services.policy import simulation
from runs.services.runs import starting
from runs.services.workspaces import runbooks
from runs.web import fields
from runs.web.fields import Field
from runs.web.frame import actor_of, typed, workspace_context
from runs.web.refusals import FORM_METHODS, go_to

_KINDS = {"string": "text", "integer": "number", "number": "number", "boolean": "checkbox"}
_TEMPLATE = """\
name: Count the lines
description: Replace this with what the runbook is for.
inputs:
  file: {type: string, default: README.md}
tasks:
  - id: count
    tool: shell
    args:
      command: wc -l -- ${{ inputs.file }}
"""


@require_safe
def library(request: HttpRequest, id: str) -> HttpResponse:
    context = workspace_context(actor_of(request), id, "runbooks")
    return render(request, "runbooks/library.html", context)


@FORM_METHODS
def add(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    if request.method == "POST":
        saved = runbooks.add(actor=actor, workspace_id=id, text=typed(request, "text"))
        return go_to(request, reverse("runbook", args=[saved.pk]))
    context = workspace_context(actor, id, "runbooks") | {"text": _TEMPLATE}
    return render(request, "runbooks/editor.html", context)


@FORM_METHODS
def edit(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    if request.method == "POST":
        runbooks.edit(
            actor=actor,
            runbook_id=id,
            text=typed(request, "text"),
            version=typed(request, "version"),
        )
        return go_to(request, reverse("runbook", args=[id]))
    saved = find(actor, SavedRunbook, id)
    context = workspace_context(actor, saved.workspace_id, "runbooks")
    return render(request, "runbooks/editor.html", context | {"saved": saved, "text": saved.text})


@require_POST
def remove(request: HttpRequest, id: str) -> HttpResponse:
    saved = runbooks.remove(actor=actor_of(request), runbook_id=id)
    return go_to(request, reverse("runbooks", args=[saved.workspace_id]))


@FORM_METHODS
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    saved = find(actor, SavedRunbook, id)
    runbook = reader.read(saved.text)
    if request.method == "POST":
        given: dict[str, Any] = {
            "workspace_id": saved.workspace_id,
            "autonomy": request.POST.get("autonomy"),
            "runbook": saved.text,
            "inputs": fields.read(_inputs(runbook), request.POST),
        }
        if "simulate" not in request.POST:
            return go_to(request, starting.start(actor=actor, **given).get_absolute_url())
        shown = {"found": simulation.of_runbook(actor=actor, **given), "subject": saved.name}
        return render(
            request,
            "simulation.html",
            workspace_context(actor, saved.workspace_id, "runbooks") | shown,
        )
    context = {"saved": saved, "runbook": runbook, "fields": _inputs(runbook)}
    return render(
        request,
        "runbooks/page.html",
        workspace_context(actor, saved.workspace_id, "runbooks") | context,
    )


def _inputs(runbook: Runbook) -> list[Field]:
    return [
        Field(
            name,
            _kind(declared),
            declared.default,
            declared.description,
            required=True,
            choices=declared.choices,
        )
        for name, declared in runbook.inputs.items()
    ]


def _kind(declared: Input) -> str:
    if declared.choices:
        return "select"
    return "area" if "\n" in str(declared.default) else _KINDS[declared.type]
