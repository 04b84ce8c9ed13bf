"""A workspace's triggers: adding, editing, switching and firing them."""

from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from runs.data import storage
from runs.errors import Invalid
from runs.models import Autonomy, Mode, Role, Trigger, Workspace
from runs.services.access import require_admin
from runs.services.versions import Version, digest_of
from runs.services.workspaces import dependents, problems, triggers
from runs.web.forms import generated
from runs.web.forms.confirmation import ConfirmationPage
from runs.web.forms.fields import JsonField, PairsField, TextArea, TextField, code_input
from runs.web.forms.form import PageForm, Section
from runs.web.forms.in_workspace import WorkspacePage
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage, F
from runs.web.levels import levels_in

_EDITABLE = [name for name in triggers.SETTINGS if name not in ("name", "enabled")]


class TriggerForm(PageForm):
    name = forms.CharField(widget=code_input("orders.failed"))
    runbook_id = forms.ChoiceField(label="A runbook", required=False)
    inputs = PairsField(
        label="The runbook's inputs",
        help_text="One NAME=value per line. A payload can override them.",
    )
    goal = TextField(label="Or a goal", required=False)
    service = forms.ChoiceField(label="Or a service", required=False)
    mode = forms.ChoiceField(
        label="The service's mode",
        required=False,
        choices=[("", "its own"), *generated.choices_of(Mode.values)],
    )
    draft = forms.BooleanField(
        label="Work in a draft",
        required=False,
        help_text="Each run gets a private copy of the folder, and a person reviews its changes.",
    )
    cron = forms.CharField(
        label="Schedule",
        required=False,
        help_text="In cron's form. `30 6 * * 1-5` is 06:30 on weekdays.",
        widget=code_input(),
    )
    time_zone = forms.CharField(initial=timezone.get_current_timezone_name)
    cooldown_seconds = forms.IntegerField(
        label="Cool-down in seconds",
        initial=0,
        help_text="For this long after it fires, it refuses to fire again.",
    )
    cooldown_by = forms.CharField(
        label="Cool down by",
        required=False,
        help_text="A key of the payload. Each of its values has its own cool-down.",
        widget=code_input(),
    )

    layout = [
        Section([["name"]]),
        Section(
            [["runbook_id", "inputs"], ["goal"], ["service", "mode"], ["autonomy"], ["draft"]],
            "What it starts",
        ),
        Section([["cron", "time_zone"], ["cooldown_seconds", "cooldown_by"]], "When"),
    ]
    submit_label = "Save the trigger"
    error_fields = {"runbook": "runbook_id"}

    def __init__(
        self, data: QueryDict | None, workspace: Workspace, *, for_admin: bool, **options: Any
    ) -> None:
        super().__init__(data, **options)
        self.offer("runbook_id", [("", "none"), *workspace.runbooks.values_list("pk", "name")])
        levels = levels_in(workspace)
        if (stored := self.initial.get("autonomy")) and stored not in levels:
            levels[Autonomy(stored)] = f"The workspace caps this at {workspace.max_autonomy}."
        self.fields["autonomy"] = generated.level_field(levels)
        services = list(storage.plugins().services) if for_admin else []
        if services:
            self.offer("service", [("", "none"), *((name, name) for name in services)])
        else:
            del self.fields["service"], self.fields["mode"]

    def clean(self) -> dict[str, Any]:
        given = {"service": "", "mode": ""} | self.cleaned_data
        targets = [name for name in ("runbook_id", "goal", "service") if given.get(name)]
        if len(targets) != 1 and not self.errors:
            at_fault = targets[-1] if targets else "runbook_id"
            self.add_error(at_fault, "Choose exactly one thing for the trigger to start.")
        return given


class FireForm(PageForm):
    payload = JsonField(
        help_text="As JSON. It may be left empty.", widget=TextArea(rows=1, code=True)
    )

    preview_buttons = {"simulate": "Simulate"}
    error_fields = {"inputs": "payload"}

    def __init__(self, trigger: Trigger, data: QueryDict | None = None) -> None:
        super().__init__(data, action=reverse("trigger", args=[trigger.name]))
        self.shown = digest_of(_what_it_starts(trigger))

    def clean_payload(self) -> Any:
        payload = self.cleaned_data["payload"]
        return {} if payload is None else payload


class Triggers(WorkspacePage[TriggerForm]):
    template = "workspaces/triggers.html"
    tab = "triggers"
    readable_by_all = True

    def make_form(self, data: QueryDict | None) -> TriggerForm:
        return TriggerForm(data, self.workspace, for_admin=self.actor.is_admin)

    def context(self) -> dict[str, Any]:
        listed = [
            (each, problems.with_trigger(each), FireForm(each))
            for each in self.workspace.triggers.select_related("runbook__workspace")
        ]
        return super().context() | {"triggers": listed, "address": storage.address()}

    def submit(self, form: TriggerForm) -> Done:
        trigger = triggers.save(
            actor=self.actor, workspace_id=self.workspace.pk, new=True, **form.cleaned_data
        )
        return Done(self.back, f"The trigger {trigger.name} is added.")


class _TriggerPage(WorkspacePage[F]):
    tab = "triggers"
    trigger: Trigger

    def load(self) -> None:
        self.trigger = triggers.named(self.actor, self.kwargs["name"])
        self.enter(self.trigger.workspace)
        self.title = type(self).title.format(self.trigger.name)


class EditTrigger(_TriggerPage[TriggerForm]):
    title = "Edit the trigger {}"

    def authorize(self) -> None:
        super().authorize()
        if self.trigger.service:
            require_admin(self.actor, "edit a trigger that starts a service")

    def make_form(self, data: QueryDict | None) -> TriggerForm:
        initial = {name: getattr(self.trigger, name) for name in _EDITABLE}
        form = TriggerForm(data, self.workspace, for_admin=self.actor.is_admin, initial=initial)
        del form.fields["name"]
        return form

    def version(self) -> Version:
        return Version.of(self.trigger, _EDITABLE)

    def submit(self, form: TriggerForm) -> Done:
        name = self.trigger.name
        triggers.update(actor=self.actor, name=name, expected=self.expected, **form.cleaned_data)
        return Done(self.back, f"The trigger {name} is saved.")


class SwitchTrigger(ButtonPage, _TriggerPage[PageForm]):
    title = "Switch the trigger {} on or off"

    def submit(self, form: PageForm) -> Done:
        name, position = self.trigger.name, self.kwargs["position"]
        enabled = position == "on"
        try:
            if self.trigger.enabled != enabled:
                triggers.update(actor=self.actor, name=name, enabled=enabled)
        except Invalid as problem:
            warning = f"The trigger {name} stays off. {problem.cause} Edit the trigger first."
            return Done(self.back, warning=warning)
        return Done(self.back, f"The trigger {name} is switched {position}.")


class FireTrigger(_TriggerPage[FireForm]):
    template = "workspaces/fire_trigger.html"
    changed_message = "Nothing was started: the trigger or its runbook has changed. Check it first."
    role = Role.VIEWER  # who may simulate. The service lets only an operator fire it
    embedded = True

    def make_form(self, data: QueryDict | None) -> FireForm:
        return FireForm(self.trigger, data)

    def context(self) -> dict[str, Any]:
        shown = {"trigger": self.trigger, "problem": problems.with_trigger(self.trigger)}
        return super().context() | shown

    def submit(self, form: FireForm) -> Done:
        run = triggers.emit(actor=self.actor, name=self.trigger.name, **form.cleaned_data)
        return Done(run.get_absolute_url())

    def preview(self, form: FireForm) -> HttpResponse:
        found = triggers.simulate(actor=self.actor, name=self.trigger.name, **form.cleaned_data)
        context = self.context() | {"found": found, "subject": self.trigger.name}
        return render(self.request, "simulation.html", context)


class RemoveTrigger(ConfirmationPage, _TriggerPage[PageForm]):
    title = "Remove the trigger {}?"
    button = "Remove the trigger"
    explanation = (
        "Programs that fire it will get an error. "
        "To let it rest for a while, switch it off instead."
    )

    def find_dependents(self) -> list[str]:
        return dependents.of_trigger(self.trigger)

    def confirm(self) -> Done:
        triggers.remove(actor=self.actor, name=self.trigger.name)
        return Done(self.back, f"The trigger {self.trigger.name} is removed.")


def _what_it_starts(trigger: Trigger) -> list[Any]:
    runbook = trigger.runbook.text if trigger.runbook else ""
    target = [runbook, trigger.inputs, trigger.goal, trigger.service, trigger.mode]
    return [trigger.pk, trigger.level_in_force, trigger.draft, *target]
