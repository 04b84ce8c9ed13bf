"""The gate, where an outside agent asks before it acts.

Each of the agent's threads is a run, and its calls go through the usual pipeline.
"""

import json
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import connection
from django.utils import timezone

from runs import locks
from runs.audit.chain import sha256
from runs.data import storage
from runs.engine.context.tool_context import context_for
from runs.engine.promotions import outcomes
from runs.engine.state import budgets, cards, new_run
from runs.engine.state.journal import Journal
from runs.errors import Conflict, Invalid, NotFound
from runs.models import (
    GATE,
    Call,
    CallKind,
    CardStatus,
    Conversation,
    GateRequest,
    Role,
    Run,
    RunStatus,
    Workspace,
)
from runs.planners import controls
from runs.services.access import Actor, find
from runs.services.runs import conversations
from runs.shapes import validation
from runs.wakeups import wakeups
from tools.core.text import UNSTORABLE, shorten, storable_json
from tools.sandbox.output import OUTPUT_LIMIT, cap

LONGEST_WAIT = 50  # seconds; proxies give up on a request after about sixty
_FOR_THE_VERDICT = 10
_MOST_CALLS = 100_000
_ABANDONED = timedelta(minutes=2)
_WITHDRAWN = "The agent stopped waiting for an answer."


@dataclass(frozen=True)
class GateAnswer:
    decision: str  # allow, deny or pending
    reason: str
    args: dict[str, Any]
    run: str
    approval: str | None = None
    reported: str | None = None  # the call's status, if its result has been reported


def ask(
    *,
    actor: Actor,
    workspace_id: str,
    thread: str,
    call_id: str,
    tool: str,
    args: dict[str, Any],
    wait: float = 0,
    title: str = "",
    autonomy: str | None = None,
) -> GateAnswer:
    """Ask whether a call may run. Repeating the question polls for the answer.

    `wait` is how many seconds to wait for a person. `title` and `autonomy` apply only to a new
    thread.
    """
    workspace = find(actor.as_starter, Workspace, workspace_id, Role.OPERATOR)
    if validation.text("tool", tool, limit=200) != tool or tool in controls.ALL:
        raise Invalid("tool", "A tool cannot have this name. Use another name.")
    if storable_json(args) != args:
        raise Invalid("args", f"An argument {UNSTORABLE} Remove that character.")
    request = GateRequest(key=_key(actor, workspace, thread, call_id), tool=tool, args=args)
    request.digest = sha256(json.dumps([tool, args], sort_keys=True))
    with closing(wakeups.Listener(wakeups.Audience.WATCHERS)) as news:
        known = GateRequest.objects.filter(key=request.key, digest=request.digest)
        if not known.update(polled_at=timezone.now()):
            _submit(actor, workspace, request, thread, title, autonomy)
        began = time.monotonic()
        while True:
            answer, needs_a_person = _answer(known.select_related("run").get())
            left = began + max(wait, 0 if needs_a_person else _FOR_THE_VERDICT) - time.monotonic()
            if answer.decision != "pending" or left <= 0:
                return answer
            if not connection.in_atomic_block:
                connection.close()  # free it for other requests while this one waits
            until = time.monotonic() + min(left, 1)
            while (pause := until - time.monotonic()) > 0 and news.receive(pause) != answer.run:
                pass


def report(
    *,
    actor: Actor,
    workspace_id: str,
    thread: str,
    call_id: str,
    ok: bool | None = None,
    output: str = "",
) -> None:
    """Record the result of an allowed call, marked as reported by the agent.

    Without `ok` the result is unknown: the call is in doubt, and never counts as evidence.
    """
    request = _find(actor, workspace_id, thread, call_id)
    output = cap(
        context_for(request.run.workspace).redactor.redact(storable_json(output)), OUTPUT_LIMIT
    )
    with Journal.open(request.run_id, actor.name) as journal:
        if not (call := _call_of(request)) or not _was_allowed(request, call):
            raise Conflict("This call was not allowed, so it has no result.")
        if ok and _runs_in_background(call):
            ok = None  # the agent knows only that the command has started
        if GateRequest.objects.filter(pk=request.pk, reported=False).update(reported=True):
            doubt = " Whether it succeeded is unknown." if ok is None else ""
            remark = f"[Reported by the agent.{doubt}]"
            call.observations.create(ok=bool(ok), output=output, remark=remark)
            journal.set_reported(call, ok, output)
            outcomes.conclude_promotion(journal, call)


def withdraw(*, actor: Actor, workspace_id: str, thread: str, call_id: str) -> None:
    """Withdraw a call that the agent no longer waits for. Its card closes, and it is denied."""
    request = _find(actor, workspace_id, thread, call_id)
    with Journal.open(request.run_id, actor.name) as journal:
        _withdraw(journal, GateRequest.objects.get(pk=request.pk))


def _key(actor: Actor, workspace: Workspace, *ids: str) -> str:
    return sha256(json.dumps([actor.user.pk, workspace.pk, *ids]))


def _find(actor: Actor, workspace_id: str, thread: str, call_id: str) -> GateRequest:
    workspace = find(actor.as_starter, Workspace, workspace_id, Role.OPERATOR)
    if (
        request := GateRequest.objects.filter(key=_key(actor, workspace, thread, call_id))
        .order_by("pk")
        .last()
    ):
        return request
    raise NotFound("The gate has not been asked about this call.")


def _submit(
    actor: Actor,
    workspace: Workspace,
    request: GateRequest,
    thread: str,
    title: str,
    autonomy: str | None,
) -> None:
    with locks.workspace(workspace.pk):  # so that a thread is created only once
        if GateRequest.objects.filter(key=request.key, digest=request.digest).exists():
            return
        own = _key(actor, workspace, thread)
        if not (conversation := Conversation.objects.filter(thread=own).first()):
            conversation = conversations.create(
                actor=actor, workspace_id=workspace.pk, autonomy=autonomy
            )
            conversation.thread = own
            conversation.title = shorten(storable_json(title or f"Thread {thread}"), 120)
            conversation.save()
        last = conversation.runs.filter(planner=GATE).order_by("created_at").last()
        if last:
            with Journal.open(last.pk, actor.name) as journal:
                if journal.run.status != RunStatus.COMPLETED:  # a cancelled run is not replaced
                    request.run = journal.run
                    request.save()
                    if journal.run.status == RunStatus.SLEEPING:
                        journal.set_status(RunStatus.QUEUED)
                    return
        budget = {"tool_calls": workspace.max_budget.get("tool_calls", _MOST_CALLS)}
        run = new_run.make(
            workspace,
            planner=GATE,
            title=conversation.title,
            started_by=actor.name,
            user=actor.user,
        )
        run.budget = budgets.for_a_run(workspace, budget)
        new_run.begin(run, conversation)
        request.run = run
        request.save()


def _answer(request: GateRequest) -> tuple[GateAnswer, bool]:
    """Return the current answer, and whether the call is waiting for a person."""
    run, call = request.run, _call_of(request)
    asked = run.approvals.filter(call__position=request.position or 0).order_by("seq")
    card = asked.values_list("pk", flat=True).last()

    def answer(decision: str, reason: str) -> GateAnswer:
        args = call.args if call else request.args
        reported = call.status if call and request.reported else None
        return GateAnswer(decision, reason, args, run.pk, card, reported)

    if call and _was_allowed(request, call):
        if request.reported or run.status == RunStatus.CANCELLED:
            why = "has been made" if request.reported else "is of a thread that was cancelled"
            return answer("deny", f"This call {why}. To make it again, use a new id."), False
        return answer("allow", "It was approved." if call.consent_id else call.why), False
    if call and call.finished_at:
        first = call.observations.first()
        return answer("deny", (first.output or first.remark) if first else call.note), False
    if request.withdrawn or run.is_final:
        return answer(
            "deny", _WITHDRAWN if request.withdrawn else f"This thread was {run.status}."
        ), False
    if run.status == RunStatus.WAITING and not card:
        _drop_if_abandoned(run)
    at_rest = run.status in (RunStatus.WAITING, RunStatus.PAUSED)
    return answer(
        "pending", f"The thread is {run.status}: see {storage.address()}{run.get_absolute_url()}"
    ), at_rest


def _was_allowed(request: GateRequest, call: Call) -> bool:
    """The first observation is the gate's own answer. The agent's report is the second."""
    allowed = call.observations.values_list("ok", flat=True).first()
    return bool(allowed) and not request.withdrawn


def _runs_in_background(call: Call) -> bool:
    return bool(call.args.get("run_in_background") or call.args.get("background"))


def _call_of(request: GateRequest) -> Call | None:
    """Return the request's latest call, because an edited call replaces the original."""
    calls = request.run.calls.filter(position=request.position or 0, kind=CallKind.TOOL)
    return calls.order_by("number").last()


def _drop_if_abandoned(run: Run) -> None:
    """Withdraw the card of an agent that has stopped polling, so it does not block the thread."""
    card = cards.pending_card(run)
    silent = run.gate_requests.filter(polled_at__lt=timezone.now() - _ABANDONED)
    if card and card.call and (request := silent.filter(position=card.call.position).first()):
        with Journal.open(run.pk) as journal:
            _withdraw(journal, request)


def _withdraw(journal: Journal, request: GateRequest) -> None:
    GateRequest.objects.filter(pk=request.pk).update(withdrawn=True)
    card = cards.pending_card(journal.run)
    if card and card.call and card.call.position == request.position:
        cards.withdraw(journal, card, CardStatus.CANCELLED, _WITHDRAWN)
