"""Answering what a hosted agent waits for: a model, a permission, a host, or its turn's end."""

from dataclasses import replace

from runs.engine.context.permissions import Permissions
from runs.engine.hosting import prompting, recording
from runs.engine.state import budgets, call_fields, calls
from runs.engine.state.journal import Journal
from runs.models import Call, CallKind, CallStatus, Ruling, Run
from runs.planners.base import Proposal
from runs.planners.controls import Finish
from runs.planners.hosted import prompts
from runs.policy import rules
from runs.shapes.hosting import HostingState, Question
from tools.core.text import shorten
from tools.hosted.news import TurnEnded, Wait, WantsHost, WantsModel, WantsPermission
from tools.hosted.questions import CONNECT

_NO_REPORT = "The agent ended its turn without a report."
_MOST_UNTOLD = 10


def take(journal: Journal, state: HostingState, number: int, wait: Wait) -> Call | None:
    """Return the call that will give the answer, if it takes one."""
    call = None
    match wait:
        case WantsModel():
            if not budgets.allows(journal, budgets.FOR_A_TURN):
                return None
            budgets.spend(journal.run, turns=1)
            # ACP cannot add to a turn. Between two requests, ending it cuts off no tool.
            state.interrupt = (
                _has_news(journal.run)
                or prompts.NUDGE in state.untold
                or bool(prompting.untold_alert(journal.run, state))
            )
            state.answers[number] = True
        case WantsHost() if wait.host in (*state.allowed_hosts, *state.refused_hosts):
            state.answers[number] = wait.host in state.allowed_hosts
        case WantsHost():
            call = _ask(journal, state, number, Proposal(CONNECT, {"host": wait.host}))
        case WantsPermission():
            call = _ask(journal, state, number, Proposal(wait.tool, wait.args, ref=wait.id))
        case TurnEnded():
            call = _end_turn(journal, state, wait)
    state.heard = number
    return call


def collect_the_answer(run: Run, state: HostingState) -> None:
    """The call for the agent's question has ended, so its result is the answer."""
    if state.question is None:
        return
    call = run.calls.get(pk=state.question.call)
    state.answers[state.question.number] = is_allowed = call.status == CallStatus.SUCCEEDED
    state.question = None
    if is_allowed:
        shown = (call.subject or {}).get("reachable", ())
        state.allowed_hosts = list(dict.fromkeys([*state.allowed_hosts, *shown]))
        return
    if call.tool == CONNECT:
        state.refused_hosts.append(call.args["host"])
    why = call.note_or_result()
    refusal = f"This was not allowed: {call.tool} {call.gist}. {shorten(why, 2000)}"
    state.untold = [*state.untold, refusal][-_MOST_UNTOLD:]


def hosts_still_allowed(state: HostingState, permissions: Permissions) -> list[str]:
    """A deny rule may have been added since a host was allowed."""
    denying = [rule for rule in permissions.rules if rule.ruling == Ruling.DENY]
    return [host for host in state.allowed_hosts if not rules.restricting(denying, host)]


def _ask(journal: Journal, state: HostingState, number: int, proposal: Proposal) -> Call:
    call = calls.propose(journal, replace(proposal, kind=CallKind.PERMISSION), None)
    if call.tool != CONNECT:  # the call itself is charged when the agent reports it
        call_fields.note_start(call)
        call.save(update_fields=["started_at"])
    state.question = Question(number=number, call=call.pk)
    return call


def _has_news(run: Run) -> bool:
    """Whether a person has said something that the agent has not heard."""
    return run.messages.filter(heard=False).exists()


def _end_turn(journal: Journal, state: HostingState, ended: TurnEnded) -> Call | None:
    """Take the end of its turn as its claim to be done, unless there is more to tell it."""
    state.end_the_turn()
    calls.drop_reported_calls(journal)
    has_more_to_hear = state.untold or prompting.untold_alert(journal.run, state)
    if _has_news(journal.run) or (ended.was_cut_short and has_more_to_hear):
        return None
    recording.skip_open_tasks(journal)
    proposal = Proposal(Finish.name, {"summary": ended.summary or _NO_REPORT})
    call = calls.propose(journal, proposal, journal.run.turns.get(pk=state.turn))
    state.finish = call.pk
    return call
