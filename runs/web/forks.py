"""Forking from a step, and the page of a conversation, where a fork gets its first message."""

from typing import Any

from django.http import QueryDict
from django.urls import reverse
from django.utils.safestring import mark_safe

from runs.models import Call, Conversation, Role
from runs.planners.model import choosing
from runs.services.access import find
from runs.services.runs import conversations, drafts, forks, steering
from runs.web import fragments, model_choice, overview
from runs.web.forms.fields import TextArea, TextField
from runs.web.forms.files import AttachingPage, AttachmentsField
from runs.web.forms.form import PageForm
from runs.web.forms.outcome import Done
from runs.web.forms.page import FormPage
from runs.web.frame import workspace_context

_MOST_RUNS = 40


class ForkForm(PageForm):
    submit_label = "Make the fork"

    def __init__(self, data: QueryDict | None, source: Conversation) -> None:
        super().__init__(data, initial={"model": source.model, "effort": source.effort})
        if not conversations.hosted_agent(source.workspace, source.agent):
            model_choice.add_fields(self)


class Fork(FormPage[ForkForm]):
    template = "drafts/fork.html"
    title = "Fork from this step"

    def load(self) -> None:
        self.step = find(self.actor, Call, self.kwargs["id"])
        self.back = self.step.run.get_absolute_url()

    def authorize(self) -> None:
        find(self.actor, Call, self.step.pk, Role.OPERATOR)

    def make_form(self, data: QueryDict | None) -> ForkForm:
        return ForkForm(data, self.step.run.conversation)

    def context(self) -> dict[str, Any]:
        return {"step": self.step, "workspace": self.step.run.workspace}

    def submit(self, form: ForkForm) -> Done:
        source = self.step.run.conversation_id
        made = forks.fork(
            actor=self.actor, conversation_id=source, call_id=self.step.pk, **form.cleaned_data
        )
        return Done(reverse("conversation", args=[made.pk]))


class MessageForm(PageForm):
    text = TextField(
        label="Message", widget=TextArea("What should Helix do from here?", rows=3), strip=False
    )
    attachments = AttachmentsField()

    submit_label = "Send"
    error_fields = {"goal": "text"}


class ConversationPage(AttachingPage[MessageForm]):
    template = "drafts/conversation.html"
    readable_by_all = True

    def load(self) -> None:
        self.conversation = find(self.actor, Conversation, self.kwargs["id"])

    def authorize(self) -> None:
        find(self.actor, Conversation, self.conversation.pk, Role.OPERATOR)

    def workspace_for_files(self) -> str:
        return self.conversation.workspace_id

    def make_form(self, data: QueryDict | None) -> MessageForm:
        form = MessageForm(data)
        # A fork that has no run yet has no other page on which to replace a removed model.
        hosted = conversations.hosted_agent(self.conversation.workspace, self.conversation.agent)
        if not hosted and choosing.has_lost_its_model(self.conversation):
            form.initial.update(model=self.conversation.model, effort=self.conversation.effort)
            model_choice.add_fields(form)
            form.fields["model"].help_text = choosing.was_removed(self.conversation.model)
        return form

    def context(self) -> dict[str, Any]:
        conversation = self.conversation
        shared = workspace_context(self.actor, conversation.workspace_id)
        return shared | state_of(conversation) | _origin(conversation.forked_from)

    def submit(self, form: MessageForm) -> Done:
        message, conversation_id = dict(form.cleaned_data), self.conversation.pk
        choice = {name: message.pop(name) for name in ("model", "effort") if name in message}
        conversations.update(actor=self.actor, conversation_id=conversation_id, **choice)
        run = steering.send_message(actor=self.actor, conversation_id=conversation_id, **message)
        return Done(run.get_absolute_url())


def state_of(conversation: Conversation) -> dict[str, Any]:
    """Return the context of `drafts/conversation_state.html`."""
    runs = conversation.runs.filter(parent=None).order_by("-created_at")
    return {
        "conversation": conversation,
        "runs": overview.as_rows(runs, 0, _MOST_RUNS)[::-1],
        "idle_draft": drafts.idle_draft_of(conversation),
    }


def _origin(step: Call | None) -> dict[str, Any]:
    """Return what was said and done up to the step that a conversation was forked from."""
    if step is None:
        return {}
    run = step.run
    top_level = run.conversation.runs.filter(parent=None, created_at__lt=run.created_at)
    window = fragments.Window.of(run, str(step.seq))
    history = "".join(each.render({"run": run}) for each in fragments.up_to(step, window))
    return {
        "step": step,
        "earlier_runs": list(top_level.only("title").order_by("-created_at")[:_MOST_RUNS])[::-1],
        "window": window,
        "history": mark_safe(history),
    }
