"""Where a workspace's notifications go."""

from typing import Any

from django import forms
from django.conf import settings
from django.db.models import Count, OuterRef, Subquery
from django.http import QueryDict

from runs.models import Channel, Delivery, Role, Topic
from runs.services.workspaces import receivers
from runs.web.forms.confirmation import ConfirmationPage
from runs.web.forms.fields import code_input
from runs.web.forms.form import PageForm, Section
from runs.web.forms.in_workspace import WorkspacePage
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage


class ReceiverForm(PageForm):
    channel = forms.ChoiceField(label="Send by")
    address = forms.CharField(
        help_text="An e-mail address, or the webhook's URL.", widget=code_input(autocomplete="off")
    )
    topics = forms.MultipleChoiceField(
        label="When",
        choices=[
            (Topic.NEEDS_PERSON, "When a run needs a person"),
            (Topic.ENDED, "When a run ends"),
        ],
        initial=Topic.values,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick at least one."},
    )

    layout = [Section([["channel", "address"], ["topics"]])]
    submit_label = "Add the receiver"

    def __init__(self, data: QueryDict | None, *, for_admin: bool) -> None:
        super().__init__(data)
        self.channels = [(Channel.EMAIL, "e-mail")] if settings.HELIX_EMAIL_URL else []
        if for_admin:
            self.channels.append((Channel.SLACK, "Slack-compatible webhook"))
            self.channels.append((Channel.WEBHOOK, "signed webhook"))
        self.offer("channel", self.channels)


class Notifications(WorkspacePage[ReceiverForm]):
    template = "workspaces/notifications.html"
    tab = "notifications"
    role = Role.OPERATOR
    readable_by_all = True

    def make_form(self, data: QueryDict | None) -> ReceiverForm:
        return ReceiverForm(data, for_admin=self.actor.is_admin)

    def context(self) -> dict[str, Any]:
        failed = Delivery.objects.filter(receiver=OuterRef("pk")).exclude(error="").order_by("-pk")
        listed = receivers.listing(actor=self.actor, workspace_id=self.workspace.pk).annotate(
            unsent=Count("deliveries"), error=Subquery(failed.values("error")[:1])
        )
        return super().context() | {"receivers": listed, "has_mail": bool(settings.HELIX_EMAIL_URL)}

    def submit(self, form: ReceiverForm) -> Done:
        receiver, secret = receivers.add(
            actor=self.actor, workspace_id=self.workspace.pk, new=True, **form.cleaned_data
        )
        if secret:
            return Done(self.back, "The secret that signs this webhook", secret=secret)
        return Done(self.back, f"Notifications now go to {receiver.label}.")


class _ReceiverPage(WorkspacePage[PageForm]):
    tab = "notifications"
    role = Role.VIEWER  # for one's own receiver. `load` finds another's only for an owner

    def load(self) -> None:
        self.receiver = receivers.find_receiver(self.actor, self.kwargs["id"])
        self.enter(self.receiver.workspace)


class TryReceiver(ButtonPage, _ReceiverPage):
    title = "Send a test"

    def submit(self, form: PageForm) -> Done:
        receivers.try_out(actor=self.actor, receiver_id=self.receiver.pk)
        return Done(self.back, "A test is on its way. If it fails, reload this page to see why.")


class RemoveReceiver(ConfirmationPage, _ReceiverPage):
    button = "Remove the receiver"
    explanation = "It gets no more notifications, not even those that are still undelivered."

    def load(self) -> None:
        super().load()
        self.title = f"Stop the notifications to {self.receiver.label}?"

    def confirm(self) -> Done:
        receivers.remove(actor=self.actor, receiver_id=self.receiver.pk)
        return Done(self.back, f"{self.receiver.label} gets no more notifications.")
