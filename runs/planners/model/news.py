"""What a model is told of things that happened beside its own calls. Each is told once."""

from django.db.models import Q, QuerySet

from runs.models import Call, CallKind, Run, statements
from runs.planners.model import prompts
from runs.planners.model.window import Window, earlier_runs
from runs.planners.quoting import as_data
from runs.shapes import events, shared_folder
from tools.core.text import count, shorten

_MOST_UNDONE = 30
_ANY_UNDONE = statements.Query(
    lambda conversation: Call.objects.filter(
        run__conversation=conversation, undone_at__isnull=False, tally__isnull=False
    ).values_list("pk")[:1]
)


def of_other_runs(window: Window) -> str:
    """Return the warnings about a shared folder that are not yet in the model's context."""
    untold = [
        each for each in shared_folder.among(window.run.warnings) if not window.has_told(each)
    ]
    return "\n".join([*untold, prompts.BESIDE_ANOTHER_RUN]) if untold else ""


def of_alerts(window: Window) -> str:
    """Return the latest state of the alert that started the run, if it has changed."""
    text = latest_alert(window.run)
    return "" if not text or window.has_told(text) else text


def latest_alert(run: Run) -> str:
    """Return "" unless an alert started the run, and has changed since."""
    if not run.trigger:
        return ""
    changes = run.events.filter(type=events.AlertChanged.type)
    if not (latest := changes.order_by("seq").last()):
        return ""
    return as_data(latest.data, "The alert that started this run has changed. Its state follows.")


def of_undos(window: Window) -> str:
    """An earlier run can be undone while this one works, so this is looked up for each turn."""
    untold = [line for line in map(_describe, _undone(window)) if not window.has_told(line)]
    return "\n".join([prompts.UNDONE, *untold]) if untold else ""


def _undone(window: Window) -> list[Call]:
    """The undone calls of the window's runs and their children, and those undone lately.

    A compaction takes a run out of the window, but the model's notes may still tell of its work.
    """
    if not _ANY_UNDONE.rows(window.run.conversation_id):
        return []
    earlier = earlier_runs(window.run)
    which = _of([chapter.run.pk for chapter in window.chapters])
    if previous := earlier.only("created_at").order_by("created_at").last():
        which |= _of(earlier) & Q(undone_at__gt=previous.created_at)
    calls = Call.objects.filter(which, run__conversation=window.run.conversation_id)
    undone = calls.filter(undone_at__isnull=False, tally__isnull=False)
    latest = undone.order_by("-undone_at", "-applied_at")
    return list(latest.select_related("run")[:_MOST_UNDONE])[::-1]


def _of(runs: list[str] | QuerySet[Run]) -> Q:
    return Q(run__in=runs) | Q(run__root__in=runs)


def _describe(call: Call) -> str:
    assert call.tally is not None
    is_a_merge = call.kind == CallKind.MERGE
    what = "the merge of your draft" if is_a_merge else f"{call.tool} {shorten(call.gist, 100)}"
    others = call.tally["files"] - 1
    changed = call.tally["first"] + (f" and {count(others, 'other file')}" if others > 0 else "")
    run = f"run {call.run_id}, “{call.run.title}”"  # two runs can have the same title
    return f"- Call {call.number} of {run}: {what}, which had changed {changed}."
