"""Change sets, ready to be read file by file.

A comparison is kept in memory, so only the first request for it takes a time that grows with the
number of its files. Callers have found the run or the card, and so have checked who may see it.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial

from django.conf import settings

from runs.data import storage
from runs.engine.context.changes import standing_hashes
from runs.engine.context.tool_context import context_for, context_in
from runs.errors import Conflict, NotFound
from runs.models import Approval, Run, folder_of_draft
from runs.services.versions import digest_of
from tools.changes import images, undo
from tools.changes.model import Change, ChangeSet, Entry
from tools.changes.outline import Outline
from tools.changes.patch import patch_of
from tools.changes.preview import FileChange, Preview
from tools.changes.previewing import (
    describe_alone,
    line_counts,
    preview_of,
    quick_preview_of,
    secrets_in,
)
from tools.changes.secrecy import Secrecy
from tools.context import Context
from tools.core.allowance import time_limit
from tools.core.blobs import LARGE
from tools.core.errors import Refused
from tools.core.images import Image
from tools.core.text import storable

_SECONDS_FOR_DIFFS = 2.0
_GONE = "These changes are no longer stored."


class Comparison:
    """A preview, and the change set that it shows."""

    def __init__(
        self, preview: Preview, load: Callable[[], ChangeSet] = ChangeSet, key: str = ""
    ) -> None:
        self.preview = preview
        self._load = load
        self.key = key  # tells a live page whether it already shows this comparison
        self._secrets: dict[tuple[str, ...], dict[str, str]] = {}

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.preview.files)

    @cached_property
    def changes(self) -> ChangeSet:
        try:
            return self._load()
        except FileNotFoundError:
            return ChangeSet()

    @cached_property
    def _by_path(self) -> dict[str, Change]:
        return {storable(change.path): change for change in self.changes.changes}

    @cached_property
    def _large_contents(self) -> list[tuple[str, str]]:
        return [
            (storable(change.path), entry.content)
            for change in self.changes.changes
            for entry in (change.before, change.after)
            if entry and entry.size > LARGE and entry.content
        ]

    @property
    def freed(self) -> list[str]:
        """The large files whose contents are gone, as they are once a change is never applied."""
        blobs = storage.blobs()
        gone = (path for path, sha in self._large_contents if not blobs.path(sha).exists())
        return list(dict.fromkeys(gone))

    def sides(self, file: FileChange) -> dict[str, Entry]:
        """What is there "before" and "after", where there is anything."""
        old, new = self._by_path.get(file.old_path or file.path), self._by_path.get(file.path)
        found = {"before": old and old.before, "after": new and new.after}
        return {side: entry for side, entry in found.items() if entry}

    def fingerprint(self, file: FileChange) -> str:
        """It differs once the file changes again. It is keyed, so it gives no content away."""
        sides = [(side, entry.identity) for side, entry in self.sides(file).items()]
        text = ascii((settings.SECRET_KEY, file.path, sides or file.diff))
        return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()

    def secrets(self, context: Context) -> dict[str, str]:
        """The values in the changes' secret files. The workspace's patterns say which those are."""
        patterns = context.workspace_paths.secret_patterns
        if patterns not in self._secrets:
            self._secrets[patterns] = secrets_in(self.changes, context)
        return self._secrets[patterns]

    def with_diffs(
        self, files: Sequence[FileChange], run: Run, *, whole: bool = False
    ) -> dict[str, FileChange]:
        """Compare these files again, by path, from their stored contents and in a limited time."""
        changed = [(f, self._by_path[f.path]) for f in files if f.path in self._by_path]
        if not changed:
            return {}
        context = _context_of(run)
        again = {}
        with suppress(FileNotFoundError):
            context.also_redact(self.secrets(context))
            limit = time_limit(_SECONDS_FOR_DIFFS)
            for file, change in changed:
                if not file.old_path:
                    again[file.path] = describe_alone(file, change, context, limit, whole=whole)
        return again

    def sides_with_images(self, file: FileChange) -> list[str]:
        if not images.is_named_like_one(file.path):
            return []
        try:
            sides = self.sides(file).items()
            return [side for side, entry in sides if images.media_type(entry, storage.blobs())]
        except FileNotFoundError:
            return []

    def image(self, file: FileChange, side: str, run: Run) -> Image:
        context = _context_of(run)
        try:
            secrecy = Secrecy(self.changes, context)
            found = images.read(file.path, self.sides(file).get(side), context.blobs, secrecy)
        except FileNotFoundError:
            raise NotFound(_GONE) from None
        if found is None:
            raise NotFound("That is no image that can be shown.")
        return found

    def patch(self, run: Run) -> bytes:
        if not self.changes:
            raise NotFound("There are no stored changes to make a patch of.")
        try:
            return patch_of(self.changes, _context_of(run))
        except FileNotFoundError:
            raise NotFound(_GONE) from None
        except Refused as error:
            raise Conflict(str(error)) from None


def stored(change_set: str, preview: str) -> Comparison:
    """The comparison that a card or a call names by its two hashes. Either may be empty."""
    if storage.preview(preview) is storage.GONE:
        return Comparison(storage.GONE)
    return _stored(change_set, preview)


def on_card(card: Approval) -> dict[str, Comparison]:
    """A card's own changes, which have no name, and the others that it shows, by their names."""
    review, unreviewed = card.call_detail.review, card.call_detail.draft
    others = {
        "since": review and review.since_last_review,
        "conflicts": review and review.conflict_changes,
        "ignored": review and review.ignored,
        "draft": unreviewed and unreviewed.changes,
    }
    named = {n: stored(s.change_set, s.preview) for n, s in others.items() if s and s.preview}
    return {"": stored(card.change_set, card.preview), **named}


def of_run(run: Run) -> Comparison:
    """All the run's changes that have not been undone, as one."""
    hashes = standing_hashes(run)
    if hashes and run.pruned_at:
        return Comparison(storage.GONE)
    return _combined(hashes, run, run.workspace.revision)


def of_changes(changes: ChangeSet, run: Run, sources: Iterable[Comparison]) -> Comparison:
    """For a change set that is not stored, and was made from those of the `sources`."""
    if not changes:
        return Comparison(Preview())
    comparison, context = Comparison(Preview(), lambda: changes), _context_of(run)
    context.also_redact(comparison.secrets(context))
    counts = line_counts((source.changes, source.preview) for source in sources)
    comparison.preview = quick_preview_of(changes, context, counts)
    return comparison


def with_every_diff(changes: ChangeSet, run: Run) -> Preview:
    return preview_of(changes, _context_of(run)) if changes else Preview()


def of_applied(change_set: str, preview: str) -> Comparison:
    """Like `stored`, but a missing change set is an error, and never stands for no changes."""
    changes = stored(change_set, preview).changes or _load(change_set)
    return Comparison(storage.preview(preview), lambda: changes)


def _context_of(run: Run) -> Context:
    """A context that redacts the secrets of the folder, and those of the run's draft."""
    context = context_for(run.workspace)
    if run.draft_id and folder_of_draft(run.draft_id).is_ready:
        with suppress(FileNotFoundError):  # the draft has just ended
            context.also_redact(context_in(run.draft_id, run.workspace).redactor.values)
    return context


@lru_cache(maxsize=32)
def _stored(change_set: str, preview: str) -> Comparison:
    load = partial(_load, change_set) if change_set else ChangeSet
    return Comparison(storage.preview(preview), load, preview[:16])


def _load(sha: str) -> ChangeSet:
    return ChangeSet.load(storage.blobs(), sha)


@lru_cache(maxsize=8)
def _combined(hashes: tuple[tuple[str, str], ...], run: Run, _revision: str) -> Comparison:
    """A workspace has a new revision when it gets a secret, which must then be redacted too."""
    sources = [of_applied(*pair) for pair in hashes]
    combined, _ = undo.combine(source.changes for source in sources)
    comparison = of_changes(combined, run, sources)
    comparison.key = digest_of([hashes])[:16]
    return comparison
