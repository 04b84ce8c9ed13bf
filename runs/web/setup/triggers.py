"""A workspace's triggers: adding, editing, switching and firing them."""

from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse

from runs.data import storage
from runs.errors import Invalid
from runs.models import Autonomy, Role, Trigger
from runs.senders.presets import PRESETS
from runs.services.access import require_admin
from runs.services.versions import Version, digest_of
from runs.services.workspaces import dependents, problems, triggers
from runs.web.forms.confirmation import ConfirmationPage
from runs.web.forms.fields import JsonField, TextArea
from runs.web.forms.form import PageForm
from runs.web.forms.in_workspace import WorkspacePage
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage, F
from runs.web.setup.trigger_form import TriggerForm

_EDITABLE = [name for name in triggers.SETTINGS if name not in ("name", "enabled")]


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
        name = self.request.GET.get("preset", "")
        initial: dict[str, Any] = {}
        if preset := PRESETS.get(name):
            level = Autonomy(preset.settings["autonomy"]).within(self.workspace.max_autonomy)
            initial = {**preset.settings, "name": name, "draft": True, "autonomy": level}
        return TriggerForm(data, self.workspace, for_admin=self.actor.is_admin, initial=initial)

    def context(self) -> dict[str, Any]:
        listed = [
            (each, problems.with_trigger(each), problems.with_access_check(each), FireForm(each))
            for each in self.workspace.triggers.select_related("runbook__workspace")
        ]
        return super().context() | {
            "triggers": listed,
            "address": storage.address(),
            "presets": [{"name": name, "preset": preset} for name, preset in PRESETS.items()],
            "chosen": PRESETS.get(self.request.GET.get("preset", "")),
        }

    def submit(self, form: TriggerForm) -> Done:
        saved = triggers.save(
            actor=self.actor, workspace_id=self.workspace.pk, new=True, **form.cleaned_data
        )
        return _done(saved, "added", self.back)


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
        form = TriggerForm(
            data,
            self.workspace,
            for_admin=self.actor.is_admin,
            has_a_secret=bool(self.trigger.sender),
            initial=initial,
        )
        del form.fields["name"]
        return form

    def version(self) -> Version:
        return Version.of(self.trigger, [*_EDITABLE, "sealed_secret"])

    def submit(self, form: TriggerForm) -> Done:
        name = self.trigger.name
        saved = triggers.update(
            actor=self.actor, name=name, expected=self.expected, **form.cleaned_data
        )
        return _done(saved, "saved", self.back)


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
        return super().context() | shown | {"address": storage.address()}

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


def _done(saved: triggers.Saved, verb: str, back: str) -> Done:
    """A trigger that has a new secret leads on to the page that says how to set its sender up."""
    name = saved.trigger.name
    if not saved.secret:
        return Done(back, f"The trigger {name} is {verb}.")
    heading = f"The trigger {name} is {verb}. Give its sender this secret."
    return Done(reverse("deliveries", args=[name]), heading, secret=saved.secret)


def _what_it_starts(trigger: Trigger) -> list[Any]:
    runbook = trigger.runbook.text if trigger.runbook else ""
    target = [runbook, trigger.inputs, trigger.goal, trigger.agent, trigger.service, trigger.mode]
    return [trigger.pk, trigger.level_in_force, trigger.draft, *target]
