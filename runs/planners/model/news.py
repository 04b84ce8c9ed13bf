"""What a model is told of things that happened beside its own calls. Each is told once."""

from django.db.models import Q

from runs.models import Call, CallKind
from runs.planners.model import prompts
from runs.planners.model.window import Window
from runs.shapes import shared_folder
from tools.core.text import count, shorten

_MOST_UNDONE = 30


def of_other_runs(window: Window) -> str:
    """Return the warnings about a shared folder that are not yet in the model's context."""
    untold = [
        each for each in shared_folder.among(window.run.warnings) if not window.has_told(each)
    ]
    return "\n".join([*untold, prompts.BESIDE_ANOTHER_RUN]) if untold else ""


def undone_calls(window: Window) -> list[str]:
    """Return a line for each call of the window's runs, or of their children, that was undone."""
    runs = [chapter.run.pk for chapter in window.chapters]
    calls = Call.objects.filter(Q(run__in=runs) | Q(run__root__in=runs), tally__isnull=False)
    latest = calls.exclude(undone_at=None).order_by("-undone_at", "-applied_at")
    return [_describe(call) for call in latest.select_related("run")[:_MOST_UNDONE]][::-1]


def of_undos(window: Window, undone: list[str]) -> str:
    untold = [line for line in undone if not window.has_told(line)]
    return "\n".join([prompts.UNDONE, *untold]) if untold else ""


def _describe(call: Call) -> str:
    assert call.tally is not None
    is_a_merge = call.kind == CallKind.MERGE
    what = "the merge of your draft" if is_a_merge else f"{call.tool} {shorten(call.gist, 100)}"
    others = call.tally["files"] - 1
    changed = call.tally["first"] + (f" and {count(others, 'other file')}" if others > 0 else "")
    return f"- Call {call.number} for “{call.run.title}”: {what}, which had changed {changed}."
