"""A run's changes as one diff, and undo."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.models import Role, Run
from runs.services.access import find
from runs.services.runs import changes, comparisons
from runs.web import versions
from runs.web.forms.form import PageForm
from runs.web.forms.outcome import Done
from runs.web.forms.page import FormPage
from runs.web.frame import actor_of
from runs.web.runs import shared_context
from runs.web.viewer import answers
from runs.web.viewer.viewer import Viewer
from tools.core.text import count


@require_safe
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    run = find(actor, Run, id)
    version = versions.of_changes(run)
    comparison, is_in_place = comparisons.of_run(run), run.draft_id is None
    viewer = Viewer.on_page(request, comparison, run, request.path, browsable=is_in_place)
    if answers.is_asked_for(request):
        return answers.answer(request, viewer)
    context = {"viewer": viewer, "version": version, "workspace": run.workspace}
    context["whereabouts"] = changes.where_they_are(run)
    return render(request, "runs/changes.html", shared_context(actor, run) | context)


class UndoForm(PageForm):
    digest = forms.CharField(widget=forms.HiddenInput)  # of the calls that the page showed


class Undo(FormPage[UndoForm]):
    template = "runs/undo.html"
    readable_by_all = True

    def load(self) -> None:
        self.run = find(self.actor, Run, self.kwargs["id"])
        self.call_id = self.request.GET.get("call")

    def authorize(self) -> None:
        find(self.actor, Run, self.run.pk, Role.OPERATOR)

    def make_form(self, data: QueryDict | None) -> UndoForm:
        return UndoForm(data)

    def get(self, request: HttpRequest, **address: str) -> HttpResponse:
        if not answers.is_asked_for(request):
            return super().get(request, **address)
        self.load()
        return answers.answer(request, self._viewer(self._undo(preview=True)))

    def context(self) -> dict[str, Any]:
        undo = self._undo(preview=True)
        shown = {"undo": undo, "viewer": self._viewer(undo), "workspace": self.run.workspace}
        return shared_context(self.actor, self.run) | shown

    def submit(self, form: UndoForm) -> Done:
        undone = self._undo(digest=form.cleaned_data["digest"])
        message = "The undo is done."
        if restored := len(undone.preview.files):
            message += f" It restored {count(restored, 'file')}."
        return Done(self.run.get_absolute_url(), message)

    def _viewer(self, undo: changes.Undo) -> Viewer:
        return Viewer.on_page(self.request, undo.comparison, self.run, self.request.path)

    def _undo(self, **options: Any) -> changes.Undo:
        return changes.undo(actor=self.actor, run_id=self.run.pk, call_id=self.call_id, **options)
