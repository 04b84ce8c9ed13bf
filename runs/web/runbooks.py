"""A workspace's library of runbooks: the list, the editor, and the form that starts one."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from runs.errors import Invalid, Refusal
from runs.models import Role, Run, SavedRunbook
from runs.planners.runbook import inputs, reader
from runs.planners.runbook.format import Input, Runbook
from runs.services.policy import simulation
from runs.services.runs import starting
from runs.services.versions import Version
from runs.services.workspaces import dependents, problems, runbooks
from runs.shapes.yaml_reader import as_text
from runs.web.forms import generated
from runs.web.forms.fields import ExactTextField, NumberField, TextArea, TextField
from runs.web.forms.form import PageForm
from runs.web.forms.in_workspace import WorkspaceConfirmation, WorkspacePage
from runs.web.forms.outcome import Done
from runs.web.frame import actor_of, workspace_context
from runs.web.levels import levels_in
from runs.web.place import PlaceField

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
_FEWEST_LINES = 16


class EditorForm(PageForm):
    text = TextField(label="Runbook", strip=False, help_text="YAML. It is checked when you save.")

    submit_label = "Check and save"
    error_fields = {"runbook": "text"}
    error_line = 0

    def report(self, refusal: Refusal) -> None:
        super().report(refusal)
        if isinstance(refusal, reader.InvalidRunbook):
            self.error_line = refusal.line

    @property
    def line_count(self) -> int:
        return max(str(self["text"].value() or "").count("\n") + 1, _FEWEST_LINES)

    @property
    def line_numbers(self) -> tuple[str, str]:
        """The numbers before the line of the error, and those after it."""
        numbers = [f"{number}\n" for number in range(1, self.line_count + 1)]
        return "".join(numbers[: max(self.error_line - 1, 0)]), "".join(numbers[self.error_line :])

    @property
    def editor(self) -> str:
        """The box is as tall as its text, so the numbers beside it need no script."""
        attributes = {"rows": str(self.line_count + 1), "wrap": "off", "spellcheck": "false"}
        return self["text"].as_widget(attrs={"class": "code", **attributes})


class RunForm(PageForm):
    submit_label = "Run the runbook"
    preview_buttons = {"simulate": "Simulate"}

    def __init__(
        self, data: QueryDict | None, saved: SavedRunbook, runbook: Runbook, beside: list[Run]
    ) -> None:
        super().__init__(data)
        self.declared = runbook.inputs
        for name, declared in runbook.inputs.items():
            self.fields[f"field.{name}"] = _input_field(name, declared)
        named = saved.workspace.agents.filter(name__in={step.agent for step in runbook.all_steps()})
        needs_a_draft = any(agent.is_hosted for agent in named)
        self.fields["draft"] = PlaceField(beside, prefer_a_draft=needs_a_draft)
        self.fields["autonomy"] = generated.level_field(levels_in(saved.workspace))

    def inputs(self) -> dict[str, Any]:
        return {name: self.cleaned_data[f"field.{name}"] for name in self.declared}


@require_safe
def library(request: HttpRequest, id: str) -> HttpResponse:
    context = workspace_context(actor_of(request), id, "runbooks")
    listed = context["workspace"].runbooks.all()
    context["library"] = [(saved, problems.with_runbook(saved)) for saved in listed]
    return render(request, "runbooks/library.html", context)


class AddRunbook(WorkspacePage[EditorForm]):
    template = "runbooks/editor.html"
    title = "New runbook"
    tab = "runbooks"
    role = Role.OPERATOR

    def make_form(self, data: QueryDict | None) -> EditorForm:
        return EditorForm(data, initial={"text": _TEMPLATE})

    def submit(self, form: EditorForm) -> Done:
        saved = runbooks.add(
            actor=self.actor, workspace_id=self.workspace.pk, new=True, **form.cleaned_data
        )
        return Done(reverse("runbook", args=[saved.pk]), f"The runbook “{saved.name}” is saved.")


class EditRunbook(WorkspacePage[EditorForm]):
    template = "runbooks/editor.html"
    tab = "runbooks"
    role = Role.OPERATOR

    def load(self) -> None:
        self.saved = self.load_row(SavedRunbook)
        self.title = f"Edit {self.saved.name}"
        self.back = reverse("runbook", args=[self.saved.pk])

    def make_form(self, data: QueryDict | None) -> EditorForm:
        return EditorForm(data, initial={"text": self.saved.text})

    def version(self) -> Version:
        return Version.of(self.saved, ["text"])

    def submit(self, form: EditorForm) -> Done:
        saved = runbooks.edit(
            actor=self.actor, runbook_id=self.saved.pk, expected=self.expected, **form.cleaned_data
        )
        return Done(self.back, f"The runbook “{saved.name}” is saved.")


class RemoveRunbook(WorkspaceConfirmation):
    tab = "runbooks"
    role = Role.OPERATOR
    button = "Delete the runbook"
    explanation = "Its text is deleted from the library. Its runs and their history stay."

    def load(self) -> None:
        self.saved = self.load_row(SavedRunbook)
        self.title = f"Delete the runbook “{self.saved.name}”?"
        if self.saved.triggers.exists():
            self.button = ""
            self.explanation = "It cannot be deleted yet. Change or remove its triggers first."

    def find_dependents(self) -> list[str]:
        return dependents.of_runbook(self.saved)

    def confirm(self) -> Done:
        runbooks.remove(actor=self.actor, runbook_id=self.saved.pk)
        return Done(self.back, f"The runbook “{self.saved.name}” is deleted.")


class RunRunbook(WorkspacePage[RunForm]):
    """A runbook's page. It opens even if the runbook cannot run, so that it can be mended."""

    template = "runbooks/page.html"
    tab = "runbooks"
    role = Role.OPERATOR
    readable_by_all = True
    changed_message = "Nothing was started: the runbook has been edited. Read it again first."

    def load(self) -> None:
        self.saved = self.load_row(SavedRunbook)
        try:
            self.runbook = reader.outline(self.saved.text)
        except Invalid:
            self.runbook = Runbook.model_construct(tasks=[])

    def make_form(self, data: QueryDict | None) -> RunForm:
        beside = starting.working_in_place(self.actor, self.workspace.pk)
        return RunForm(data, self.saved, self.runbook, beside)

    def subject(self) -> str:
        return self.saved.text

    def context(self) -> dict[str, Any]:
        triggers = self.saved.triggers.filter(enabled=True)
        return super().context() | {
            "saved": self.saved,
            "runbook": self.runbook,
            "problem": problems.with_runbook(self.saved),
            "broken": [(each, why) for each in triggers if (why := problems.with_trigger(each))],
        }

    def submit(self, form: RunForm) -> Done:
        return Done(starting.start(actor=self.actor, **self._request(form)).get_absolute_url())

    def preview(self, form: RunForm) -> HttpResponse:
        found = simulation.of_runbook(actor=self.actor, **self._request(form))
        context = self.context() | {"found": found, "subject": self.saved.name}
        return render(self.request, "simulation.html", context)

    def _request(self, form: RunForm) -> dict[str, Any]:
        return {
            "workspace_id": self.workspace.pk,
            "autonomy": form.cleaned_data["autonomy"],
            "draft": form.cleaned_data["draft"],
            "runbook": self.saved.text,
            "inputs": form.inputs(),
        }


def _input_field(name: str, declared: Input) -> forms.Field:
    default = declared.default
    options: dict[str, Any] = {
        "label": name.replace("_", " ").capitalize(),
        "help_text": declared.description,
        "initial": None if default is None else as_text(default),
    }
    if declared.choices:
        choices = [(choice, choice) for choice in declared.choices]
        first = [("", "Choose…")] if default is None else []
        return forms.ChoiceField(
            choices=first + choices, required="" not in declared.choices, **options
        )
    if declared.type == "boolean":
        options["initial"] = default is not None and inputs.convert(declared, default)
        return forms.BooleanField(required=False, **options)
    if declared.type == "integer":
        return forms.IntegerField(**options)
    if declared.type == "number":
        return NumberField(**options)
    # A box of one line would drop the line breaks of a text that is pasted into it.
    return ExactTextField(required=default is None, widget=TextArea(rows=1, code=True), **options)
