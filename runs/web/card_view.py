"""A card, ready to be shown."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import Http404, HttpRequest
from django.urls import reverse

from runs.models import Approval, CallKind, CallStatus, CardKind, CardStatus, Decision, RunStatus
from runs.services.runs import comparisons, deciding
from runs.services.runs.comparisons import Comparison
from runs.services.system import restores
from runs.shapes import card_words
from runs.shapes.card_details import PromotionBasis
from runs.web.plan_page import PlanPage
from runs.web.times import in_words
from runs.web.viewer.viewer import Viewer
from tools.changes.preview import FileChange, Preview
from tools.core.risk import Risk
from tools.core.text import count, gist_of, some


@dataclass(frozen=True)
class CardView:
    card: Approval
    request: HttpRequest | None = None  # given on the card's own page

    @property
    def pending(self) -> bool:
        return self.card.status == CardStatus.PENDING

    @property
    def title(self) -> str:
        return card_words.title(self.card.kind, self.card.tool)

    @property
    def headline(self) -> str:
        what = gist_of(self.card.args) if self.card.kind == CardKind.CALL else ""
        return f"{self.title} {what}".strip()

    @property
    def dangerous(self) -> bool:
        destroys = self.card.risk == Risk.DESTRUCTIVE or self.card.call_detail.dangerous
        return self.card.kind == CardKind.CALL and destroys

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        return comparisons.on_card(self.card)

    @property
    def comparison(self) -> Comparison:
        return self.comparisons[""]

    @property
    def preview(self) -> Preview:
        return self.comparison.preview

    @property
    def shown(self) -> str:
        """The name of the changes that the page's address asks for. The card's own have none."""
        return self.request.GET.get("set", "") if self.request else ""

    @cached_property
    def viewer(self) -> Viewer:
        if self.shown not in self.comparisons:
            raise Http404
        shown = (self.comparisons[self.shown], self.card.run, self._address)
        on_a_call = self.card.kind != CardKind.REVIEW
        if self.request:
            return Viewer.on_page(self.request, *shown, unfolds_generated=on_a_call)
        return Viewer(*shown, unfolds_generated=on_a_call)

    @property
    def viewer_of_draft(self) -> Viewer | None:
        """For a call that leaves its draft: the changes that nobody has reviewed."""
        if "draft" not in self.comparisons:
            return None
        shown = (self.comparisons["draft"], self.card.run, self._address)
        return Viewer(*shown, {"set": "draft"}, unfolds_generated=True)

    @cached_property
    def plan(self) -> PlanPage:
        wanted = self.request.GET.get("tasks") if self.request else None
        return PlanPage.of(self.card.plan_detail.tasks, wanted)

    @property
    def _address(self) -> str:
        return reverse("card", args=[self.card.pk])

    @property
    def caution(self) -> str:
        return restores.caution_for(self.card)

    @property
    def promotion(self) -> PromotionBasis | None:
        return self.card.call_detail.promotion

    @property
    def lost(self) -> list[FileChange]:
        return self.comparison.outline.lost

    @property
    def arguments(self) -> dict[str, Any]:
        has_diff = bool(self.preview.files)
        return card_words.shown_arguments(self.card.tool, self.card.args, has_diff=has_diff)

    @property
    def agents_reason(self) -> str:
        """Some models say why they make a call only at the end of their thinking."""
        turn = self.card.call.turn if self.card.call else None
        return (turn.text or turn.reasoning.strip().rpartition("\n\n")[2]) if turn else ""

    @cached_property
    def approvals_needed(self) -> int:
        return deciding.approvals_needed(self.card)

    @property
    def only_needs_confirming(self) -> bool:
        return deciding.only_needs_confirming(self.card)

    @property
    def run_is_paused(self) -> bool:
        """Whether a pause holds up what the card is about. A finished call waits for nothing."""
        if self.card.run.status != RunStatus.PAUSED:
            return False
        call = self.card.call
        was_carried_out = call is not None and call.status == CallStatus.SUCCEEDED
        return self.pending or self.card.kind != CardKind.CALL or not was_carried_out

    @property
    def still_needed(self) -> str:
        """How many approvals an open card still needs, and when it expires."""
        sentences = []
        if self.only_needs_confirming:
            sentences.append(
                "An approver has regained their role, so this card now has enough approvals. "
                "Any approver can confirm it, which takes effect at once."
            )
        elif self.card.decisions.all():
            sentences.append(f"It needs {count(self.approvals_needed, 'more approval')}.")
            if self.approvals_needed == 1:
                sentences.append("That is the last one, and takes effect at once.")
        if ends := self.card.expires_at:
            sentences.append(f"It expires on {in_words(ends, 'seconds')}.")
        return " ".join(sentences)

    @property
    def consequence(self) -> str:
        """The words on the button that approves."""
        if self.approvals_needed > 1:
            return "Add my approval"
        changes = len(self.preview.files)
        if self.lost:
            others = changes - len(self.lost)
            verb = "Delete" if any(file.change == "deleted" for file in self.lost) else "Empty"
            return f"{verb} {count(len(self.lost), 'file')}" + (
                f", change {others}" if others else ""
            )
        if self.card.change_set:
            return f"Apply {count(changes, 'change')}" if changes else "Apply it"
        is_a_permission = self.card.call and self.card.call.kind == CallKind.PERMISSION
        if is_a_permission or not self.card.run.kind.helix_runs_its_calls:
            return "Allow it"
        if names := self.card.call_detail.connections:
            return f"Allow {some(names)} for this run"
        if self.card.call_detail.forecast and self.card.tool == "shell":
            return "Apply this plan"
        if self.card.call_detail.unconfined:
            return "Run it unconfined"
        return "Run the command" if self.card.tool == "shell" else f"Run {self.card.tool}"

    @property
    def decisions(self) -> list[tuple[Decision, str]]:
        return [
            (decision, card_words.CHOICES[decision.choice].past)
            for decision in self.card.decisions.all()
        ]
