"""Template filters and tags."""

from typing import Any

from django import template
from django.utils.safestring import SafeString

from runs.models import (
    Approval,
    Call,
    CallStatus,
    CardKind,
    CardStatus,
    Run,
    RunStatus,
    outcome_of,
    progress_of,
)
from runs.planners import quoting
from runs.services.access import Actor
from runs.services.runs import changes, deciding, reports
from runs.services.workspaces import example
from runs.shapes.card_details import ShownCall
from runs.shapes.yaml_reader import as_text
from runs.web import overview, text, times
from runs.web.card_view import CardView
from runs.web.diffs import DiffBudget
from runs.web.frame import Frame
from runs.web.review_view import ReviewView
from tools.core.text import gist_of, size


def _goal_and_payload(run: Run) -> tuple[str, str]:
    return quoting.taken_apart(run.goal) if run.trigger else (run.goal, "")


register = template.Library()
register.filter("visible", text.visible)
register.filter("without_odd", text.without_odd)
register.filter("signed_lines", text.signed_lines)
register.filter("markdown", text.markdown)
register.filter("with_code", text.with_code)
register.filter("dollars", text.dollars)
register.filter("when", times.when)
register.filter("age", times.age)
register.filter("duration", times.duration)
register.filter("as_text", as_text)
register.filter("goal_and_payload", _goal_and_payload)
register.filter("gist", gist_of)
register.filter("size", size)
register.filter("report", reports.current)
register.filter("repeats_the_last_reply", reports.repeats_the_last_reply)
register.filter("outcome", outcome_of)
register.filter("progress", progress_of)


@register.simple_tag(takes_context=True)
def replacement_rows(context: template.Context, call: ShownCall) -> SafeString | None:
    """A plan's `edit_file` call as a diff of its arguments, as the file has not been read yet."""
    if call.tool != "edit_file":
        return None
    args = call.args
    old, new = (str(args.get(side, "")).removesuffix("\n") + "\n" for side in ("old", "new"))
    budget: DiffBudget = context["diff_budget"]
    return budget.rows_of_replacement(old, new, str(args.get("path")))


@register.filter
def heading(run: Run) -> str:
    """A run's page has its conversation's title, unless it is a child run's."""
    return run.title if run.parent_id else run.conversation.title or run.title


@register.simple_tag
def frame_socket(frame: Frame, workspace_id: str = "", conversation_id: str = "") -> str:
    return frame.socket_url(workspace_id, conversation_id)


@register.inclusion_tag("runs/recent_links.html")
def recent_links(frame: Frame, workspace_id: str, open_id: str = "") -> dict[str, Any]:
    return overview.recent_links(frame.actor, workspace_id, open_id)


@register.filter
def obstacle_for(card: Approval, actor: Actor) -> str:
    """Why this operator cannot approve the card, or nothing if they can or it is closed."""
    if card.status != CardStatus.PENDING:
        return ""
    return str(deciding.why_not_approve(actor, card) or "")


@register.inclusion_tag("drafts/whereabouts.html")
def linked_whereabouts(run: Run, sentence: str) -> dict[str, Any]:
    """The sentence on where a run's changes are, with a link if that is a pull request."""
    request = changes.pull_request_with(run)
    before, url, _ = sentence.partition(request.url) if request else (sentence, "", "")
    return {"before": before, "pull_request": request if url else None}


@register.filter
def next_steps_for(run: Run, actor: Actor) -> list[example.NextStep]:
    return example.next_steps(actor=actor, run=run)


@register.filter
def card_view(card: Approval) -> CardView:
    return CardView(card)


@register.filter
def review_for(view: CardView, actor: Actor) -> ReviewView | None:
    return ReviewView(view, actor) if view.card.kind == CardKind.REVIEW else None


@register.filter
def status_in(call: Call, run: Run) -> str:
    """The status to show for a call. A `wait` is stored as running even in a paused run."""
    is_held_up = call.status == CallStatus.RUNNING and run.status == RunStatus.PAUSED
    return "paused" if is_held_up else call.status


@register.filter
def pairs(mapping: dict[str, Any]) -> list[tuple[str, Any]]:
    """In a template, `mapping.items` would find a key of that name first."""
    return list(mapping.items())


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ")


register.filter("split", lambda words: words.split())
