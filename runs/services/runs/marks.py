"""The files that a person has marked as viewed."""

from django.db import transaction

from runs.models import Run, ViewedFile
from runs.services.access import Actor, find
from runs.services.runs.comparisons import Comparison
from runs.shapes import validation


def set_viewed(*, actor: Actor, run_id: str, path: str, fingerprint: str, viewed: bool) -> None:
    """Mark a file as the person saw it. Anyone who can read the changes can do that."""
    mark = {
        "user": actor.user,
        "conversation_id": find(actor, Run, run_id).conversation_id,
        "path": validation.text("path", path, limit=20_000),
        "fingerprint": validation.text("fingerprint", fingerprint, limit=32),
    }
    with transaction.atomic():
        marks = ViewedFile.objects.filter(**mark)
        if not viewed:
            marks.delete()
        elif not marks.exists():
            ViewedFile.objects.create(**mark)


def viewed_in(comparison: Comparison, *, actor: Actor, run: Run) -> set[str]:
    """Return the paths that the person has marked, and that have not changed again since."""
    marks = ViewedFile.objects.filter(user=actor.user, conversation=run.conversation_id)
    return {
        path
        for path, fingerprint in marks.values_list("path", "fingerprint")
        if (file := comparison.outline.get(path)) and comparison.fingerprint(file) == fingerprint
    }
