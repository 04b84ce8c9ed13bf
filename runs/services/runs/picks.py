"""The files of a review that a person has picked to apply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db import transaction

from runs.engine.drafts import reviews
from runs.errors import Invalid
from runs.models import Approval, Choice, PickedFile
from runs.services.access import Actor
from runs.services.runs import comparisons
from runs.services.runs.review_cards import find_review
from runs.services.versions import digest_of
from tools.changes.outline import Outline
from tools.changes.preview import FileChange

ALL_OTHERS = ""


@dataclass(frozen=True)
class Selection:
    """The files of the diff are taken unless they are left out. Ignored ones have to be picked."""

    diff: Outline
    ignored: Outline
    picks: Mapping[str, bool]
    settled_by: str = ""  # who has approved it. A further approver can only approve the same

    def takes(self, path: str) -> bool:
        by_default = path in self.diff.positions and self.picks.get(ALL_OTHERS, True)
        return self.picks.get(path, by_default)

    @cached_property
    def files(self) -> Sequence[FileChange]:
        if not self.picks:
            return self.diff.files
        return [file for file in (*self.diff.files, *self.ignored.files) if self.takes(file.path)]

    @cached_property
    def lost(self) -> list[FileChange]:
        return [file for file in (*self.diff.lost, *self.ignored.lost) if self.takes(file.path)]

    @property
    def ignored_count(self) -> int:
        return sum(1 for path, taken in self.picks.items() if taken and self.ignored.get(path))

    @property
    def left_out_count(self) -> int:
        return len(self.diff.files) + self.ignored_count - len(self.files)

    @property
    def paths(self) -> list[str] | None:
        """As a decision takes them. None stands for the whole diff."""
        if not self.left_out_count and not self.ignored_count:
            return None
        return [path for file in self.files for path in (file.path, file.old_path) if path]

    @property
    def digest(self) -> str:
        return digest_of([self.paths])[:16]


def selection_on(card: Approval, *, actor: Actor) -> Selection:
    """Return what an approval has already settled, or else what the actor has picked."""
    shown = comparisons.on_card(card)
    diff, ignored = (
        shown[""].outline,
        shown["ignored"].outline if "ignored" in shown else Outline(()),
    )
    for decision in card.decisions.all():
        if decision.choice in (Choice.APPROVE, Choice.BRANCH, Choice.PULL_REQUEST):
            paths = reviews.choices_in(decision).paths
            picks = {} if paths is None else {ALL_OTHERS: False} | dict.fromkeys(paths, True)
            return Selection(diff, ignored, picks, decision.actor)
    own = PickedFile.objects.filter(user=actor.user, draft=card.run.draft_id).order_by("pk")
    return Selection(diff, ignored, dict(own.values_list("path", "taken")))


def pick(*, actor: Actor, approval_id: str, path: str, taken: bool) -> None:
    """Take a file, or leave it out. Without a path, do that with every file of the diff."""
    card = find_review(actor, approval_id)
    selection = selection_on(card, actor=actor)
    if path != ALL_OTHERS and not (selection.diff.get(path) or selection.ignored.get(path)):
        raise Invalid("path", "The review has no change to that file.")
    own = {"user": actor.user, "draft_id": card.run.draft_id}
    earlier = PickedFile.objects.filter(**own)
    with transaction.atomic():
        # Taking all the files leaves the ignored ones as they were picked.
        overruled = earlier if path == ALL_OTHERS else earlier.filter(path=path)
        overruled.exclude(taken=taken).delete()
        is_the_default = path == ALL_OTHERS and taken
        if not is_the_default and not earlier.filter(path=path).exists():
            PickedFile.objects.create(**own, path=path, taken=taken)
