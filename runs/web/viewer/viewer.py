"""What the viewer shows of a comparison: a few files at a time, however many there are."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.http import HttpRequest
from django.utils.http import urlencode

from runs.models import Run
from runs.services.access import Actor
from runs.services.runs import marks
from runs.services.runs.comparisons import Comparison
from runs.web.frame import actor_of
from runs.web.viewer.remarks import Remarks
from tools.changes.outline import Folder, Outline
from tools.changes.preview import FileChange
from tools.core.text import some, storable

FILES_AT_ONCE = 30
_ROWS_OF_DELETIONS = 100
_CARRIED = ("call", "set", "layout", "find")  # what the viewer's links keep of the page's query
_LAYOUT_COOKIE = "helix_layout"  # set by viewer.js


@dataclass(frozen=True)
class Deletions:
    """Everything that goes, in a bounded number of rows."""

    total: int
    emptied: int
    rows: Sequence[Folder | FileChange]
    in_rows: int

    @property
    def others(self) -> int:
        return self.total - self.in_rows

    @property
    def names_each(self) -> bool:
        return len(self.rows) == self.total and not any(isinstance(r, Folder) for r in self.rows)


@dataclass(frozen=True)
class Viewer:
    comparison: Comparison
    run: Run
    address: str  # of the page that holds it
    query: Mapping[str, str] = field(default_factory=dict)
    # Without a reader it is listed among other things, and has neither a tree nor marks.
    reader: Actor | None = None
    side_by_side: bool = False
    unfolds_generated: bool = False  # someone is to decide on one call, and must see all of it
    browsable: bool = False  # its files are in the workspace
    remarks: Remarks | None = None  # on a review

    @classmethod
    def on_page(
        cls, request: HttpRequest, comparison: Comparison, run: Run, address: str, **options: Any
    ) -> "Viewer":
        query = {name: storable(str(value)) for name, value in request.GET.items()}
        layout = query.get("layout") or request.COOKIES.get(_LAYOUT_COOKIE)
        return cls(comparison, run, address, query, actor_of(request), layout == "split", **options)

    def link(self, **changed: object) -> str:
        """The page's address, with the viewer's settings and these parameters."""
        query = {name: self.query.get(name) for name in _CARRIED} | changed
        given = urlencode({name: str(value) for name, value in query.items() if value})
        return f"{self.address}?{given}" if given else self.address

    @property
    def settings(self) -> list[tuple[str, str]]:
        """What the filter's form keeps of the page's query."""
        return [(n, self.query[n]) for n in _CARRIED if n != "find" and n in self.query]

    def link_to(self, path: str) -> str:
        return f"{self.link(at=path)}#{self.id_of(path)}"

    def id_of(self, path: str) -> str:
        text = repr((self.address, self.query.get("set", ""), path))
        return f"file-{hashlib.sha256(text.encode()).hexdigest()[:12]}"

    @property
    def id(self) -> str:
        return f"all-{self.id_of('')}"

    @property
    def notes(self) -> Sequence[str]:
        return self.comparison.preview.notes

    @property
    def freed(self) -> str:
        return some(self.comparison.freed)

    @property
    def is_empty(self) -> bool:
        return not self.all.files and not self.notes

    @property
    def has_a_patch(self) -> bool:
        """A patch of conflicts would only put their markers into the folder."""
        is_whole = bool(self.comparison.changes) and not self.comparison.freed
        return is_whole and self.query.get("set") != "conflicts"

    @property
    def all(self) -> Folder:
        return self.comparison.outline.top

    @cached_property
    def outline(self) -> Outline:
        """The files that the filter lets through."""
        whole, wanted = self.comparison.outline, self.query.get("find", "").strip().lower()
        return Outline(f for f in whole.files if wanted in f.path.lower()) if wanted else whole

    @cached_property
    def start(self) -> int:
        """The position of the first file shown. A page starts at a multiple of its length."""
        position = self.outline.positions.get(self.query.get("at", ""), 0)
        return position - position % FILES_AT_ONCE

    @property
    def files(self) -> Sequence[FileChange]:
        return self.outline.files[self.start : self.start + FILES_AT_ONCE]

    @property
    def earlier_link(self) -> str:
        return self.link_to(self.outline.files[self.start - 1].path) if self.start else ""

    @property
    def later_count(self) -> int:
        return max(len(self.outline.files) - self.start - FILES_AT_ONCE, 0)

    @property
    def later_link(self) -> str:
        return self.link_to(self.outline.files[-self.later_count].path) if self.later_count else ""

    @cached_property
    def viewed(self) -> set[str]:
        if self.reader is None:
            return set()
        return marks.viewed_in(self.comparison, actor=self.reader, run=self.run)

    @property
    def lists_only_deletions(self) -> bool:
        """Whether the files on show are all that goes and nothing else, so need no summing up."""
        return len(self.comparison.outline.going.files) == self.all.files == len(self.files)

    @cached_property
    def deletions(self) -> Deletions | None:
        """None if nothing goes."""
        going = self.comparison.outline.going
        total = len(going.files)
        if not total:
            return None
        rows = going.in_brief(_ROWS_OF_DELETIONS)
        in_rows = sum(row.files if isinstance(row, Folder) else 1 for row in rows)
        return Deletions(total, going.emptied, rows, in_rows)
