"""A change set as people see it: redacted diffs, and a line for what is not worth listing."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict

from tools.changes.model import ChangeSet, PathRole, is_folder
from tools.core.blobs import Blobs
from tools.workspace.names import is_report

NOT_TEXT = "binary or too large to show"
SKIPPED = "not shown, as"
_LOCK_FILE = re.compile(r"(\.lock|(^|/)(package-lock\.json|pnpm-lock\.yaml|go\.sum))$")

Verb = Literal["created", "modified", "deleted", "renamed"]


class FileChange(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: str  # an empty folder's ends in a slash
    change: Verb
    old_path: str = ""
    diff: str = ""
    added: int = 0
    removed: int = 0
    note: str = ""  # what a diff cannot say: a size, a mode, a link's target
    lost: bool = False
    built: bool = False  # it is build output
    deferred: bool = False  # its lines are counted, and its diff is made only when it is shown

    @property
    def was_skipped(self) -> bool:
        """Whether the preview had no time or room for its diff. `describe_alone` can make it."""
        return self.deferred or self.is_uncounted

    @property
    def is_uncounted(self) -> bool:
        return not self.diff and SKIPPED in self.note

    @property
    def is_generated(self) -> bool:
        """A lock file or a test's report: nobody reads those first."""
        return is_report(self.path) or bool(_LOCK_FILE.search(self.path))


class Tally(BaseModel):
    files: int
    added: int
    removed: int
    first: str  # the first file's path, or the first note
    only_caches: bool


class Preview(BaseModel):
    """Stored by hash when it is made, so that the audit shows exactly what the approver saw."""

    model_config = ConfigDict(frozen=True)

    files: tuple[FileChange, ...] = ()
    notes: tuple[str, ...] = ()
    # The call's result, which the planner gets only once the changes are applied.
    ok: bool = True
    output: str = ""
    exit_code: int | None = None
    remark: str = ""

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(path for file in self.files for path in (file.path, file.old_path) if path)

    @property
    def created(self) -> tuple[str, ...]:
        return tuple(file.path for file in self.files if file.change == "created")

    @property
    def added(self) -> int:
        return sum(file.added for file in self.files)

    @property
    def removed(self) -> int:
        return sum(file.removed for file in self.files)

    def tally(self, changes: ChangeSet) -> Tally:
        """`changes` is the change set that this preview shows."""
        return Tally(
            files=len(self.files),
            added=self.added,
            removed=self.removed,
            first="".join((*self.paths, *self.notes)[:1]),
            only_caches=not self.files and not _has_unlisted_work(changes),
        )

    def store(self, blobs: Blobs) -> str:
        """Store the preview, which comes last, and make all of its change set's blobs durable."""
        sha = blobs.put(self.model_dump_json(exclude_defaults=True).encode())
        blobs.settle()
        return sha

    @classmethod
    def load(cls, blobs: Blobs, sha: str) -> "Preview":
        return cls.model_validate_json(blobs.read(sha)) if sha else cls()


def _has_unlisted_work(changes: ChangeSet) -> bool:
    """Whether something other than caches changed that a preview only sums up in a note."""
    in_git = any(
        change.role is PathRole.GIT and not is_folder(change.after or change.before)
        for change in changes.changes
    )
    return in_git or bool(changes.unrecorded or changes.unsigned)
