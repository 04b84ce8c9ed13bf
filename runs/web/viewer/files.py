"""A file as the viewer draws it: its diff or its images, and whether it starts folded."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from runs.web.diffs import DiffBudget, Layout
from runs.web.viewer.viewer import Viewer
from tools.changes.preview import NOT_TEXT, FileChange

_LONGEST_UNFOLDED = 10_000  # changed lines. Nobody could scroll past more to reach the next file


@dataclass(frozen=True)
class Picture:
    side: str
    address: str


@dataclass
class FileView:
    viewer: Viewer
    file: FileChange
    alone: bool = False  # it was asked for by name, and is shown in full
    rows: SafeString | None = None
    loose_notes: str = ""  # the HTML of the notes whose lines are not among the rows

    @property
    def id(self) -> str:
        return self.viewer.id_of(self.file.path)

    @property
    def link(self) -> str:
        return self.viewer.link(diff=self.file.path)

    @cached_property
    def link_in_list(self) -> str:
        return self.viewer.link_to(self.file.path)

    @cached_property
    def fingerprint(self) -> str:
        return self.viewer.comparison.fingerprint(self.file)

    @property
    def is_viewed(self) -> bool:
        return self.file.path in self.viewer.viewed

    @property
    def is_left_out(self) -> bool:
        return bool(self.viewer.remarks and self.viewer.remarks.leaves_out(self.file.path))

    @property
    def note_count(self) -> int:
        return len(self.viewer.remarks.on(self.file.path)) if self.viewer.remarks else 0

    @property
    def remark(self) -> str:
        """The preview's note, without its excuse for an image that is shown after all."""
        return self.file.note.removesuffix(f", {NOT_TEXT}") if self.pictures else self.file.note

    @property
    def is_generated(self) -> bool:
        return self.file.built or self.file.is_generated

    @property
    def is_very_long(self) -> bool:
        return self.file.added + self.file.removed > _LONGEST_UNFOLDED

    @property
    def is_put_away(self) -> bool:
        """Whether it is folded and its diff is left for later, as few will want to read it."""
        if self.note_count and not self.is_viewed:
            return False
        is_skipped = self.is_generated or self.is_very_long
        return self.is_viewed or (is_skipped and not self.viewer.unfolds_generated)

    @property
    def is_open(self) -> bool:
        if self.alone or (self.note_count and not self.is_viewed):
            return True
        to_come = self.is_to_be_fetched and self.viewer.reader is not None
        has_content = bool(self.rows or self.pictures or to_come)
        return has_content and not self.is_put_away and self.file.change != "deleted"

    @property
    def is_to_be_fetched(self) -> bool:
        return not self.alone and not self.rows and bool(self.file.diff or self.file.was_skipped)

    @property
    def can_be_widened(self) -> bool:
        """Whether the file may have unchanged lines that its diff does not show."""
        has_context = self.file.change == "modified" and "\n " in self.file.diff
        is_stored = bool(self.viewer.comparison.sides(self.file))
        return has_context and is_stored and bool(self.rows) and "whole" not in self.viewer.query

    @property
    def has_more(self) -> bool:
        takes_notes = self.viewer.remarks is not None and self.viewer.remarks.is_open
        return (
            takes_notes
            or self.can_be_widened
            or (self.viewer.browsable and self.file.change != "deleted")
        )

    @cached_property
    def pictures(self) -> list[Picture]:
        return [
            Picture(side, self.viewer.link(image=self.file.path, side=side))
            for side in self.viewer.comparison.sides_with_images(self.file)
        ]

    def draw(self, budget: DiffBudget) -> None:
        has_two_sides = self.file.change == "modified"
        notes = self._notes_by_line()
        loose = notes.pop(0, "")
        layout = Layout(self.viewer.side_by_side and has_two_sides, notes)
        self.rows = budget.rows_of_diff(self.file.diff, self.file.path, layout)
        self.loose_notes = mark_safe(loose if self.rows else loose + "".join(notes.values()))

    def _notes_by_line(self) -> dict[int, str]:
        remarks = self.viewer.remarks
        if remarks is None:
            return {}
        shared = {"remarks": remarks, "back": self.link_in_list, "csrf_token": remarks.csrf_token}
        return {
            line: render_to_string("viewer/notes.html", shared | {"notes": notes, "line": line})
            for line, notes in remarks.placed(self.file.path, self.file.diff).items()
        }


def views_of(viewer: Viewer, budget: DiffBudget) -> list[FileView]:
    """The files that the viewer shows now. Those that find no room are fetched when needed."""
    views = [FileView(viewer, file) for file in viewer.files]
    wanted = [view for view in views if not view.is_put_away]
    if viewer.reader:
        _compare_again([view for view in wanted if view.file.was_skipped], viewer)
    with nullcontext() if viewer.reader else budget.for_a_listed_card():
        for view in sorted(wanted, key=lambda view: view.file.change == "deleted"):
            view.draw(budget)
    return views


def view_of_one(viewer: Viewer, file: FileChange, *, whole: bool) -> FileView:
    """With `whole`, the diff also has all the lines that did not change."""
    view = FileView(viewer, file, alone=True)
    if whole or not file.diff:
        _compare_again([view], viewer, whole=whole)
    view.draw(DiffBudget())
    return view


def _compare_again(views: Sequence[FileView], viewer: Viewer, *, whole: bool = False) -> None:
    if not views:
        return
    files = [view.file for view in views]
    again = viewer.comparison.with_diffs(files, viewer.run, whole=whole)
    for view in views:
        fresh = again.get(view.file.path, view.file)
        if fresh.diff or not view.file.diff:
            view.file = fresh
