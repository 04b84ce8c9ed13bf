"""Acting on a run that has started: pause, resume, cancel, and talking to it."""

from collections.abc import Callable, Sequence

from django.db.models import Q

from runs.data import storage
from runs.engine import lifecycle
from runs.engine.context.tool_context import context_for
from runs.engine.state import cards
from runs.engine.state.journal import Journal
from runs.errors import Conflict, Invalid
from runs.models import (
    DRAFT_REVIEW,
    FINAL,
    HOSTED,
    MODEL,
    OPEN_TASK,
    Approval,
    CardKind,
    CardStatus,
    Choice,
    Conversation,
    Request,
    Role,
    Run,
    RunStatus,
    Task,
)
from runs.models.statements import Query
from runs.services.access import Actor, find
from runs.services.runs import conversations, deciding, reviewing, starting
from runs.services.runs.attachments import ONLY_A_MODEL_READS, named
from runs.shapes import validation
from tools.core.attached import Attached
from tools.core.text import storable

_ANSWERABLE = (CardKind.QUESTION, CardKind.STUCK, CardKind.REVIEW)
_CARD_HAS_CLOSED = (
    "Nothing was sent, because that card is no longer open. "
    "See what has happened since, and send your text again if it still applies."
)
# A run's page asks these at every step.
_ANSWERABLE_CARD = Query(
    lambda run_id: Approval.objects.filter(
        run=run_id, status=CardStatus.PENDING, kind__in=_ANSWERABLE
    ).values_list("pk")
)
# A runbook's task has a `done_when` only if its step has a goal.
_GOAL_AHEAD = Query(
    lambda run_id: (
        Task.objects.filter(run=run_id, status__in=OPEN_TASK)
        .exclude(done_when="")
        .order_by()
        .values_list("pk")[:1]
    )
)


def pause(*, actor: Actor, run_id: str) -> Run:
    return _steer(actor, run_id, lifecycle.pause)


def resume(*, actor: Actor, run_id: str) -> Run:
    return _steer(actor, run_id, lifecycle.resume)


def cancel(*, actor: Actor, run_id: str) -> Run:
    return _steer(actor, run_id, lifecycle.cancel)


def send_message(
    *,
    actor: Actor,
    conversation_id: str,
    text: str,
    run_id: str | None = None,
    attachments: Sequence[str] = (),
    revises: str = "",
) -> Run:
    """Answer a question, revise a review, resume a paused run, or leave the text for the next turn.

    If no run is active, the text becomes the goal of a new run. `run_id` names a child run that
    should get the text. `revises` names an open card, on which the text is a `revise`.
    """
    conversation = find(actor.as_starter, Conversation, conversation_id, Role.OPERATOR)
    text = context_for(conversation.workspace).redactor.redact(validation.text("text", text))
    starting.require_ours(conversation)
    files = named(conversation.workspace, attachments)
    while run := _listener(conversation, run_id):
        if files and not _reads_attachments(run):
            raise Invalid("attachments", ONLY_A_MODEL_READS)
        with Journal.open(run.pk, actor.name) as journal:
            if not journal.run.is_final and journal.run.request != Request.CANCEL:
                _deliver(journal, actor, text, files, revises)
                return journal.run
    if revises:
        raise Conflict(_CARD_HAS_CLOSED)
    earlier = conversation.runs.exclude(planner=DRAFT_REVIEW).order_by("created_at")
    last = earlier.values_list("planner", flat=True).last()
    planner = last if last in storage.plugins().planners else None
    return starting.start(
        actor=actor,
        conversation_id=conversation.pk,
        goal=text,
        planner=planner,
        attachments=attachments,
    )


def message_would_be_read(run: Run) -> bool:
    """Whether a message that is sent on this run's page now would have any effect on the work.

    It would start a run, answer a card, or reach a planner that reads messages. In a runbook, only
    a step that has a goal reads them.
    """
    if not run.kind.takes_messages:
        return False
    if run.kind.pursues_a_goal and not run.is_final and not run.request:
        return True
    listener = _listener(run.conversation, run.pk)
    if listener is None or listener.kind.pursues_a_goal:
        return True
    return bool(_ANSWERABLE_CARD.rows(listener.pk)) or _has_a_goal_ahead(listener)


def _has_a_goal_ahead(run: Run) -> bool:
    return bool(_GOAL_AHEAD.rows(run.pk))


def _reads_attachments(run: Run) -> bool:
    return run.planner in (MODEL, HOSTED) if run.kind.pursues_a_goal else _has_a_goal_ahead(run)


def card_before_a_message(run: Run) -> Approval | None:
    """Return the open card of the run that would get a message from this run's page."""
    if run.status in (RunStatus.RUNNING, RunStatus.SLEEPING):
        return None
    has_its_own = run.status in (RunStatus.WAITING, RunStatus.PAUSED)
    listener = run if has_its_own else _listener(run.conversation, run.pk)
    return cards.pending_card(listener) if listener else None


def _listener(conversation: Conversation, run_id: str | None) -> Run | None:
    """Choose the run that gets a message.

    That is the named child, if any. Otherwise it is the active run, unless that run sleeps while
    exactly one child waits for a person.
    """
    top = conversations.active_run(conversation)
    if top is None:
        return None
    if run_id in (None, top.pk) and top.status != RunStatus.SLEEPING:
        return top
    children = top.descendants().exclude(status__in=FINAL).exclude(request=Request.CANCEL)
    if run_id and run_id != top.pk and (named := children.filter(pk=storable(run_id)).first()):
        return named
    if top.status != RunStatus.SLEEPING:
        return top
    asking = Q(approvals__status=CardStatus.PENDING, approvals__kind__in=_ANSWERABLE)
    waiting = list(children.filter(asking | Q(status=RunStatus.PAUSED)).distinct()[:2])
    return waiting[0] if len(waiting) == 1 else top


def _deliver(
    journal: Journal, actor: Actor, text: str, files: Sequence[Attached], revises: str
) -> None:
    run = journal.run
    card = cards.pending_card(run)
    if revises and (card is None or card.pk != revises):
        raise Conflict(_CARD_HAS_CLOSED)
    if card and (revises or Choice.ANSWER in card.choices or card.kind == CardKind.REVIEW):
        choice = Choice.ANSWER if Choice.ANSWER in card.choices else Choice.REVISE
        if card.kind == CardKind.REVIEW:
            reviewing.revise_by_message(journal, actor, card, text)
        else:
            deciding.record(journal, actor, card, choice=choice, comment=text)
        if files:  # the decision has the words, and the files follow it as a message
            lifecycle.tell(journal, "", files)
    else:
        lifecycle.tell(journal, text, files)
    if run.status == RunStatus.PAUSED or run.request == Request.PAUSE:
        lifecycle.resume(journal)


def _steer(actor: Actor, run_id: str, change: Callable[[Journal], None]) -> Run:
    with Journal.open(find(actor.as_starter, Run, run_id, Role.OPERATOR).pk, actor.name) as journal:
        change(journal)
    return journal.run
