"""Consulting the planner, and writing down what it proposes."""

from functools import partial

from runs.data import storage
from runs.engine.context.permissions import permissions_in
from runs.engine.drafts import processes
from runs.engine.jobs import Steps
from runs.engine.planning import model_requests
from runs.engine.state import budgets, calls, progress, tasks
from runs.engine.state.journal import Journal
from runs.models import Call, Turn, statements
from runs.planners.base import Planner, Reply, Scene, Thought
from runs.shapes import events
from tools.core.text import storable
from tools.registry import tools_named


def consult(journal: Journal, planner: Planner) -> Steps[Call | None]:
    """Ask the planner for its next calls and store them. Returns the first, if there is one."""
    run = journal.run
    permissions = permissions_in(journal)
    nudge = progress.check_before_turn(journal, permissions.stuck_turns) if run.watch else ""
    if nudge is None:  # the run is stuck, and waits at a card
        return None
    ended = processes.untold(run)
    news = [f"The background process {each.summary}" for each in ended]
    scene = Scene(
        task=tasks.in_progress(run),
        agent=permissions.agent,
        tools=tools_named(permissions.grants),
        nudge="\n".join(filter(None, [*news, nudge])),
        show_text=partial(storage.write_live, run.pk, "turn"),
    )
    model_requests.follow_the_choice(run, permissions.agent)
    with model_requests.handling_outages(journal):
        reply = yield from model_requests.prepare(partial(planner.propose, scene))
        if not isinstance(reply, Reply):  # it is a request that has to be sent to a model
            if not budgets.allows(journal, budgets.FOR_A_TURN):
                return None
            reply = yield from model_requests.think(journal, reply)
        turn = _record(journal, reply.thought) if reply.thought else None
        if turn and turn.compaction:  # the planner has only made room, and is consulted again
            return None
        processes.note_as_told(ended)
        if turn and turn.transcript:
            progress.begin_turn(run, permissions.stuck_turns)
        model_turn = turn if turn and turn.transcript else None
        made = [calls.propose(journal, proposal, model_turn) for proposal in reply.proposals]
        return made[0] if made else None
    return None


def _record(journal: Journal, thought: Thought) -> Turn:
    budgets.spend(journal.run, turns=0 if thought.compaction else 1)
    return store(journal, thought)


def store(journal: Journal, thought: Thought) -> Turn:
    run = journal.run
    if thought.heard:
        run.messages.filter(pk__in=thought.heard).update(heard=True)
        progress.start_afresh(run)
    if thought.transcript and thought.window:
        tokens = thought.input_tokens + thought.output_tokens
        run.context = {"model": thought.model, "tokens": tokens, "window": thought.window}
    turn = statements.new(
        Turn,
        run_id=run.pk,
        agent=run.agent,
        after_call=run.last_call,
        prompt=thought.prompt,
        attachments=[image.model_dump() for image in thought.images],
        text=storable(thought.text),
        reasoning=storable(thought.reasoning),
        transcript=thought.transcript,
        memo=thought.memo,
        compaction=thought.compaction,
    )
    if turn.text.strip():
        turn.seq = journal.emit(events.MessageSent(turn=turn.pk, role="assistant", text=turn.text))
    else:
        turn.seq = journal.emit(events.SilentTurn(turn=turn.pk))
    statements.insert(turn)
    run.crashes = 0
    return turn
