"""A review, ready to be shown to one person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.middleware.csrf import get_token

from runs.models import Approval, CallStatus, CardStatus, Choice, Decision, Role
from runs.services.access import Actor, role_in
from runs.services.runs import changes, deciding, notes, picks, review_cards
from runs.shapes.card_details import ReviewChoices
from runs.web.card_view import CardView
from runs.web.viewer.remarks import Note, Remarks
from runs.web.viewer.viewer import Viewer
from tools.changes.draft_facts import ReviewFacts
from tools.changes.preview import FileChange
from tools.core.risk import Risk
from tools.core.text import count

_FILES_IN_BRIEF = 8
_TABS = {
    "": "All changes",
    "since": "Since the last review",
    "conflicts": "Conflicts",
    "ignored": "Ignored by git",
}


@dataclass(frozen=True)
class Tab:
    name: str
    title: str
    files: int
    link: str


@dataclass(frozen=True)
class ReviewView:
    view: CardView
    actor: Actor

    @property
    def card(self) -> Approval:
        return self.view.card

    @property
    def facts(self) -> ReviewFacts:
        assert self.card.call_detail.review
        return self.card.call_detail.review

    @property
    def first_files(self) -> Sequence[FileChange]:
        return self.view.comparison.outline.files[:_FILES_IN_BRIEF]

    @property
    def other_files(self) -> int:
        return len(self.view.comparison.outline.files) - len(self.first_files)

    @property
    def earlier_commits(self) -> int:
        return self.facts.commit_count - len(self.facts.commits)

    @property
    def checks_in_brief(self) -> tuple[str, str]:
        """A state for the colour, and its words."""
        checks = self.facts.checks
        if failed := sum(1 for check in checks if not check.passed):
            return "failed", f"{count(failed, 'check')} failed"
        if outdated := sum(1 for check in checks if not check.is_current):
            return "waiting", f"{count(outdated, 'check')} ran on earlier files"
        return (
            ("succeeded", f"{count(len(checks), 'check')} passed") if checks else ("", "no checks")
        )

    @property
    def tabs(self) -> list[Tab]:
        link = self.view.viewer.link
        return [
            Tab(name, _TABS[name], len(comparison.outline.files), link(set=name, find=""))
            for name, comparison in self.view.comparisons.items()
        ]

    @cached_property
    def viewer(self) -> Viewer:
        """On the card's own page, it also has the reader's notes and picks."""
        if self.view.request is None:
            return self.view.viewer
        role = role_in(self.actor, self.card.run.workspace_id)
        is_open = self.view.pending and role is not None and role.includes(Role.OPERATOR)
        can_be_applied = is_open and Choice.APPROVE in self.card.choices
        shows_picks = self.view.shown in ("", "ignored") and (can_be_applied or self.approval)
        remarks = Remarks(
            card_id=self.card.pk,
            csrf_token=get_token(self.view.request),
            notes=[*self.sent_notes, *(self.unsent_notes if is_open else ())],
            selection=self.selection if shows_picks else None,
            is_open=is_open,
        )
        return replace(self.view.viewer, remarks=remarks)

    @cached_property
    def selection(self) -> picks.Selection:
        return picks.selection_on(self.card, actor=self.actor)

    @cached_property
    def unsent_notes(self) -> list[Note]:
        kept = notes.unsent(self.card, actor=self.actor)
        return [Note(each.path, each.line, each.text, each.quote, each.pk) for each in kept]

    @cached_property
    def sent_notes(self) -> list[Note]:
        return [
            Note(note.path, note.line, note.text, author=decision.actor)
            for decision in self.card.decisions.all()
            for note in _choices(decision).notes or ()
        ]

    @property
    def approval(self) -> Decision | None:
        """The first approval to apply files, if there is one."""
        return next((d for d in self.card.decisions.all() if d.choice == Choice.APPROVE), None)

    @property
    def approved_branch(self) -> str:
        return self._branch_for(Choice.BRANCH)

    @property
    def approved_request(self) -> str:
        """The branch of the pull request that someone has approved."""
        return self._branch_for(Choice.PULL_REQUEST)

    @property
    def why_no_request(self) -> str:
        if Choice.PULL_REQUEST not in self.card.choices:
            return self.facts.why_no_pull_request or "Check the folder again to be offered one."
        if self.approval or self.approved_branch:
            return self._approved_instead
        return str(deciding.why_not_approve(self.actor, self.card, Choice.PULL_REQUEST) or "")

    @cached_property
    def approvals_for_a_request(self) -> int:
        return deciding.approvals_needed(self.card, Choice.PULL_REQUEST)

    @property
    def is_destructive(self) -> bool:
        destroys = self.card.risk == Risk.DESTRUCTIVE or self.card.call_detail.dangerous
        return destroys or bool(self.selection.lost)

    @property
    def why_not_apply(self) -> str:
        if Choice.APPROVE not in self.card.choices:
            return "Nothing can be applied while files conflict."
        if self.approved_branch or self.approved_request:
            return self._approved_instead
        if self.selection.left_out_count and not self.selection.files:
            return "Pick at least one file to apply."
        return ""

    @property
    def why_no_branch(self) -> str:
        if self.approval or self.approved_request:
            return self._approved_instead
        return self.facts.why_no_branch

    @property
    def what_is_applied(self) -> str:
        selection = self.selection
        taken = len(selection.files) - selection.ignored_count
        words = count(len(selection.diff.files), "file")
        if selection.left_out_count:
            words = f"{taken:,} of {words}"
        if selection.ignored_count:
            words += f" and {count(selection.ignored_count, 'ignored file')}"
        if selection.lost:
            only_deletes = all(file.change == "deleted" for file in selection.lost)
            words += f", {'deleting' if only_deletes else 'losing'} {len(selection.lost):,}"
        return words

    @property
    def consequence(self) -> str:
        """The words on the button that approves."""
        if self.view.approvals_needed > 1:
            return f"Add my approval for {self.what_is_applied}"
        if self.facts.conflicts:
            return "Apply"
        if not self.selection.files and not self.why_not_apply:
            return "End the draft, and apply nothing"
        return f"Apply {self.what_is_applied}"

    @cached_property
    def successor(self) -> Approval | None:
        return None if self.view.pending else review_cards.successor_of(self.card)

    @property
    def sequel(self) -> str:
        """What has happened since the review was closed, unless a newer one is open."""
        run, merge = self.card.run, self.card.call
        if self.view.pending or self.successor or self.is_being_replaced or merge is None:
            return ""
        is_approved = merge.consent_id == self.card.pk
        if is_approved and merge.finished_at is None:
            return "" if self.view.run_is_paused else "Helix is carrying that out."
        if is_approved and merge.status == CallStatus.SUCCEEDED:
            return changes.where_they_are(run)
        if not run.is_final and not self.view.run_is_paused:
            return "The run goes on. Its next review will be offered here."
        return f"As things are now: {changes.where_they_are(run)}"

    @property
    def is_being_replaced(self) -> bool:
        is_stale = self.card.status == CardStatus.STALE
        return is_stale and self.card.call is not None and self.card.call.finished_at is None

    @property
    def _approved_instead(self) -> str:
        what = "a branch" if self.approved_branch else "a pull request"
        what = "applying the files" if self.approval else what
        return f"{self.selection.settled_by} has approved {what} instead."

    def _branch_for(self, choice: Choice) -> str:
        chosen = (each for each in self.card.decisions.all() if each.choice == choice)
        return next((_choices(each).branch or "" for each in chosen), "")


def _choices(decision: Decision) -> ReviewChoices:
    return ReviewChoices.model_validate(decision.args or {})
