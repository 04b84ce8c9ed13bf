"""A trigger's log of deliveries, and trying one of them again."""

import json
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from runs.data import storage
from runs.errors import Refusal
from runs.models import DeliveryOutcome, HookDelivery, Role
from runs.senders.registry import DIALECTS
from runs.services.access import find
from runs.services.hooks import log, retrying
from runs.services.versions import Version
from runs.services.workspaces import problems, triggers
from runs.web.forms.form import PageForm
from runs.web.forms.in_workspace import WorkspacePage
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage, F
from runs.web.frame import actor_of, workspace_context
from runs.web.setup.trigger_form import WithExpressions


@require_safe
def page(request: HttpRequest, name: str) -> HttpResponse:
    actor, outcome = actor_of(request), request.GET.get("outcome", "")
    trigger = triggers.named(actor, name)
    context = {
        "trigger": trigger,
        "dialect": DIALECTS.get(trigger.sender),
        "address": storage.address(),
        "caution": problems.with_access_check(trigger),
        "deliveries": log.of_trigger(actor=actor, name=name, outcome=outcome),
        "outcomes": DeliveryOutcome.values,
        "chosen": outcome,
        "kept": log.KEPT,
    }
    context |= workspace_context(actor, trigger.workspace_id, "triggers")
    return render(request, "deliveries/log.html", context)


class TrialForm(WithExpressions):
    submit_label = "Save these in the trigger"
    preview_buttons = {"try": "Try them"}


class _DeliveryPage(WorkspacePage[F]):
    tab = "triggers"
    delivery: HookDelivery

    def load(self) -> None:
        self.delivery = find(self.actor, HookDelivery, self.kwargs["id"])
        self.enter(self.delivery.trigger.workspace)
        self.back = reverse("delivery", args=[self.delivery.pk])


class OneDelivery(_DeliveryPage[TrialForm]):
    template = "deliveries/page.html"
    readable_by_all = True

    def make_form(self, data: QueryDict | None) -> TrialForm:
        trigger = self.delivery.trigger
        initial = {name: getattr(trigger, name) for name in TrialForm.base_fields}
        return TrialForm(data, initial=initial)

    def version(self) -> Version:
        return Version.of(self.delivery.trigger, list(TrialForm.base_fields))

    def context(self) -> dict[str, Any]:
        return super().context() | {
            "delivery": self.delivery,
            "payload": json.dumps(self.delivery.payload, indent=2, ensure_ascii=False),
            "why_no_retry": retrying.why_not(self.delivery),
        }

    def submit(self, form: TrialForm) -> Done:
        name = self.delivery.trigger.name
        triggers.update(actor=self.actor, name=name, expected=self.expected, **form.cleaned_data)
        return Done(self.back, f"The trigger {name} is saved.")

    def preview(self, form: TrialForm) -> HttpResponse:
        trial = retrying.check(actor=self.actor, delivery_id=self.delivery.pk, **form.cleaned_data)
        return self.show(form, trial=trial)


class RetryDelivery(ButtonPage, _DeliveryPage[PageForm]):
    title = "Take the delivery again"
    role = Role.OPERATOR

    def submit(self, form: PageForm) -> Done:
        entries = reverse("deliveries", args=[self.delivery.trigger.name])
        try:
            again = retrying.retry(actor=self.actor, delivery_id=self.delivery.pk)
        except Refusal as refusal:
            return Done(entries, warning=f"No run was started. {refusal.message}")
        if again.outcome == DeliveryOutcome.STARTED and again.run:
            return Done(again.run.get_absolute_url())
        return Done(entries, warning=f"No run was started. {again.reason}")
