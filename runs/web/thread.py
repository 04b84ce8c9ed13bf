"""The other runs of a conversation, as a run's page shows them above and below its own.

Only the nearest few are shown, and their steps are fetched when someone unfolds them. So a page
costs the same however long its conversation is.
"""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from runs.models import Call, Message, Run

TEMPLATES = ("runs/earlier.html", "runs/later.html")
_RUNS_EACH_WAY = 10
_MOST_MESSAGES = 50


def around(run: Run) -> dict[str, Any]:
    """Return the context of `TEMPLATES`. A child run is not a part of the thread."""
    if run.parent_id:
        return {}
    undone = Call.objects.filter(run=OuterRef("pk"), undone_at__isnull=False)
    rows = _top_level(run).defer("runbook", "recon").annotate(has_undos=Exists(undone))
    before = rows.filter(created_at__lt=run.created_at).order_by("-created_at")
    after = rows.filter(created_at__gt=run.created_at).order_by("created_at")
    earlier, later = list(before[: _RUNS_EACH_WAY + 1]), list(after[: _RUNS_EACH_WAY + 1])
    _add_messages(earlier[:_RUNS_EACH_WAY] + later[:_RUNS_EACH_WAY])
    return {
        "earlier": earlier[:_RUNS_EACH_WAY][::-1],
        "before_those": earlier[_RUNS_EACH_WAY:],
        "later": later[:_RUNS_EACH_WAY],
        "latest": after.last() if later[_RUNS_EACH_WAY:] else None,
    }


def successor(run: Run) -> Run | None:
    """Return the run in which the conversation has gone on, if this one has ended."""
    if run.parent_id or not run.is_final:
        return None
    # A run that was cancelled while it was queued behind this one never took over.
    took_over = Q(finished_at=None) | Q(finished_at__gt=run.finished_at)
    later = _top_level(run).filter(took_over, created_at__gt=run.created_at).only("pk")
    in_order = later.order_by("created_at")
    return in_order.filter(finished_at=None).first() or in_order.last()


def latest_of_each(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Keep the last top-level run of each conversation, the newest first."""
    later = Run.objects.filter(
        conversation=OuterRef("conversation"), created_at__gt=OuterRef("created_at"), parent=None
    )
    return runs.filter(~Exists(later), parent=None).order_by("-created_at")


def _top_level(run: Run) -> QuerySet[Run]:
    return Run.objects.filter(conversation=run.conversation_id, parent=None)


def _add_messages(runs: list[Any]) -> None:
    """Give each run what people said to it, as `said`. Its fold has any that are left out."""
    sent = Message.objects.filter(run__in=[run.pk for run in runs]).order_by("-created_at")
    messages = list(sent[:_MOST_MESSAGES])[::-1]
    for run in runs:
        run.said = [message for message in messages if message.run_id == run.pk]
