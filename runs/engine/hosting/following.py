"""One round of a hosted agent's run, in the place of a model's turn.

A round tells the keeper what has been decided, waits a moment for news, and records it. News for
which the agent waits becomes a call, which takes the usual pipeline, or is answered at once.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from runs.engine.context.permissions import Permissions, permissions_in
from runs.engine.context.tool_context import context_for
from runs.engine.drafts import agent_start
from runs.engine.drafts.agent_choice import NOT_ADVISORY
from runs.engine.hosting import observing, prompting, questions, recording, trouble
from runs.engine.jobs import Steps, off_thread
from runs.engine.planning import turns
from runs.engine.state import budgets, cards, progress
from runs.engine.state.journal import Journal
from runs.keeper import client
from runs.models import Autonomy, Call, CallKind, CallStatus, Run, RunStatus
from runs.planners.base import Planner
from runs.planners.hosted import prompts
from runs.shapes.hosting import HostingState
from tools.core.errors import ToolError
from tools.hosted.news import Heard, Instructions, Step, TurnEnded, Wait


def follow(journal: Journal, planner: Planner) -> Steps[Call | None]:
    """Return the next call to make, if the round has led to one."""
    run = journal.run
    if obstacle := _obstacle(run, permissions_in(journal)):
        cards.ask(journal, f"{obstacle}\n\nAnswer to try again.")
        return None
    with _state_of(run) as state:
        if not state.process:
            return (yield from _start(journal, planner, state))
        start = run.calls.get(pk=state.process)
        if start.status != CallStatus.SUCCEEDED:
            trouble.after_a_failed_start(journal, state, start)
            return None
        if trouble.ended_between_turns(state):
            state.forget_the_process()
            return None
        questions.collect_the_answer(run, state)
        prompting.prepare(journal, state)
    try:
        heard = yield from _listen(journal)
        call = yield from _take_in(journal, heard)
        if call and call.kind == CallKind.PERMISSION:  # its card must show a draft that is still
            yield from _listen(journal, hold=True)
        if run.request and run.status == RunStatus.RUNNING:
            yield from _hold_and_catch_up(journal)
    except ToolError as error:
        cards.ask(journal, f"Helix cannot follow the agent. {error}\n\nAnswer to try again.")
        return None
    return call


@contextmanager
def _state_of(run: Run) -> Iterator[HostingState]:
    """What the block changes is stored when it ends."""
    state = HostingState(**run.hosting or {})
    yield state
    run.hosting = state.model_dump(mode="json", exclude_defaults=True)


def _obstacle(run: Run, permissions: Permissions) -> str:
    if permissions.agent is None or not permissions.agent.is_hosted:
        return agent_start.no_longer_hosted(run)
    if permissions.autonomy == Autonomy.ADVISORY:
        return f"{NOT_ADVISORY} Raise the level."
    if "shell" not in permissions.grants:
        return "A hosted agent runs commands of its own, so it needs the grant of shell."
    return ""


def _start(journal: Journal, planner: Planner, state: HostingState) -> Steps[Call | None]:
    progress.start_afresh(journal.run)
    call = yield from turns.consult(journal, planner)
    state.process = call.pk if call else ""
    return call


def _listen(journal: Journal, *, hold: bool = False) -> Steps[Heard]:
    run, permissions = journal.run, permissions_in(journal)
    assert run.draft_id
    assert permissions.agent
    state = HostingState(**run.hosting or {})
    keeper, context = client.for_a_driver(run.driver, run.draft_id), context_for(run.workspace, run)
    told = Instructions(
        heard=state.heard,
        answers=state.answers,
        prompt=prompting.unsent(run, permissions.agent, state),
        interrupt=state.turn if state.interrupt else "",
        hosts=questions.hosts_still_allowed(state, permissions),
        hold=hold,
    )

    def listen() -> tuple[Heard, float]:
        began = time.monotonic()
        told.hosts += agent_start.hosts_without_a_card(context, permissions.rules)
        return keeper.listen(state.process, told), time.monotonic() - began

    heard, seconds = yield from off_thread(listen)
    budgets.spend(run, seconds=seconds)
    return heard


def _take_in(journal: Journal, heard: Heard) -> Steps[Call | None]:
    """Record the news. One that has to wait for a card is left unread, and comes again."""
    run = journal.run
    wait = next(((n, news) for n, news in heard.news if isinstance(news, Wait)), None)
    has_results = any(isinstance(news, Step) and news.ok is not None for _, news in heard.news)
    is_at_rest = heard.is_gone or bool(wait and isinstance(wait[1], TurnEnded))
    found = None
    if has_results or wait or is_at_rest or observing.is_due(journal):
        found = yield from observing.look(journal, thoroughly=is_at_rest)
    with _state_of(run) as state:
        state.note_a_visit(had_news=bool(heard.news))
        _record_reports(journal, state, heard)
        observing.record(journal, found)
        if heard.is_gone:
            trouble.after_its_end(journal, state)
            return None
        if run.request or (not is_at_rest and not _may_go_on(journal, state, has_results)):
            return None
        return questions.take(journal, state, *wait) if wait else None


def _hold_and_catch_up(journal: Journal) -> Steps[None]:
    """Before a pause or a cancel, freeze the agent, and record all that it has said and done."""
    heard = yield from _listen(journal, hold=True)
    found = yield from observing.look(journal, thoroughly=True)
    with _state_of(journal.run) as state:
        _record_reports(journal, state, heard)
    observing.record(journal, found)


def _record_reports(journal: Journal, state: HostingState, heard: Heard) -> None:
    for number, news in heard.news:
        if not isinstance(news, Wait):
            recording.record(journal, state, news)
            state.heard = number


def _may_go_on(journal: Journal, state: HostingState, has_results: bool) -> bool:
    """If not, the run now waits at a card."""
    if not budgets.allows(journal, budgets.FOR_A_CALL):
        return False
    if not has_results:
        return True
    nudge = progress.check_before_turn(journal, permissions_in(journal).stuck_turns)
    if nudge and not journal.run.watch["nudged"] and prompts.NUDGE not in state.untold:
        state.untold.append(prompts.NUDGE)
    return nudge is not None
