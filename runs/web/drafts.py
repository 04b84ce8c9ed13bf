"""A workspace's open drafts: their list, asking for a review, and discarding one."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from runs.errors import Conflict
from runs.models import Draft, ProcessStatus, Role
from runs.services.access import Actor, find
from runs.services.runs import drafts
from runs.web.forms.confirmation import ConfirmationPage
from runs.web.forms.form import PageForm
from runs.web.forms.in_workspace import WorkspacePage
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage
from runs.web.frame import actor_of, workspace_context
from tools.core.text import storable

_MOST_LISTED = 200
_ENDED = "This draft has already ended."


@require_safe
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    context = workspace_context(actor, id, "drafts") | listing(actor, id)
    return render(request, "drafts/page.html", context)


def listing(actor: Actor, workspace_id: str) -> dict[str, Any]:
    """Return the context of `drafts/listing.html`."""
    found = drafts.open_drafts(actor).filter(conversation__workspace=storable(workspace_id))
    listed = list(drafts.with_their_runs(found)[:_MOST_LISTED])
    return {"drafts": listed, "drafts_left_out": found.count() - len(listed)}


class _DraftPage(WorkspacePage[PageForm]):
    role = Role.OPERATOR
    tab = "drafts"

    def load(self) -> None:
        draft_id = find(self.actor, Draft, self.kwargs["id"]).pk
        self.draft: Any = drafts.with_their_runs(Draft.objects.all()).get(pk=draft_id)
        self.enter(self.draft.conversation.workspace)


class AskForReview(ButtonPage, _DraftPage):
    title = "Ask for the review"

    def submit(self, form: PageForm) -> Done:
        if not self.draft.is_open:
            return Done(self.back, warning=_ENDED)
        try:
            run = drafts.ask_for_review(
                actor=self.actor, conversation_id=self.draft.conversation_id
            )
        except Conflict as state:  # a run has begun to work in it
            return Done(self.back, warning=state.message)
        return Done(run.get_absolute_url())


class Discard(ConfirmationPage, _DraftPage):
    button = "Discard the draft"
    explanation = (
        "Its copy is removed, and none of its changes reach the folder. "
        "The history of its runs stays."
    )
    changed_message = "Nothing was discarded: the draft has been used since you opened this page."

    def load(self) -> None:
        super().load()
        draft = self.draft
        self.title = f"Discard the draft of “{draft.conversation}”?"
        if draft.last_run:
            self.back = reverse("run", args=[draft.last_run])
        if not draft.is_open:
            self.button, self.explanation = "", _ENDED
        elif draft.unfinished_run and not draft.review:
            self.button = ""
            self.explanation = "It cannot be discarded yet. Cancel the run that is using it."

    def find_dependents(self) -> list[str]:
        affected = ["A run waits for its review, and is cancelled."] if self.draft.review else []
        running = self.draft.processes.filter(status=ProcessStatus.RUNNING)
        return affected + [f"The background process {each.name} is stopped." for each in running]

    def subject(self) -> Any:
        """A later run or review may have work that the person has not seen."""
        return [super().subject(), self.draft.last_run, self.draft.review]

    def confirm(self) -> Done:
        drafts.discard(
            actor=self.actor, conversation_id=self.draft.conversation_id, draft_id=self.draft.pk
        )
        return Done(self.back, "The draft is discarded.")
