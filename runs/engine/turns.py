"""Consulting the planner, and writing down what it proposes."""

import time
from datetime import timedelta
from functools import partial

from django.utils import timezone

from runs import storage
from runs.engine import budgets, calls, cards, tasks
from runs.engine.jobs import Job, Steps, Stopped
from runs.engine.journal import Journal
from runs.engine.surroundings import granted_tools
from runs.models import RunStatus, Turn, Workspace
from runs.planners.base import Planner, Reply, Scene, Thinking, Thought, Unavailable
from tools.text import storable

_MOST_OUTAGES = 5
_LONGEST_SLEEP = 3600


def consult(journal: Journal, planner: Planner) -> Steps[None]:
    run = journal.run
    scene = Scene(
        task=tasks.in_progress(run),
        tools=granted_tools(Workspace.objects.get(pk=run.workspace_id)),
        show_text=partial(storage.write_live, run.pk, "turn"),
    )
    try:
        reply = planner.propose(scene)
        if not isinstance(reply, Reply):
            if not budgets.allows(journal, budgets.FOR_A_TURN):
                return
            reply = yield from _think(journal, reply)
    except Stopped:
        return
    except Unavailable as outage:
        _weather(journal, outage)
        return
    turn = _record(journal, reply.thought) if reply.thought else None
    for proposal in reply.proposals:
        calls.propose(journal, proposal, turn)


def _think(journal: Journal, thinking: Thinking) -> Steps[Reply]:
    began = time.monotonic()
    try:
        reply: Reply = yield Job(thinking)
    finally:
        budgets.spend(journal.run, seconds=time.monotonic() - began)
    return reply


def _record(journal: Journal, thought: Thought) -> Turn:
    run = journal.run
    run.outages = 0
    budgets.spend(run, turns=1, tokens=thought.tokens, cost_usd=thought.cost_usd)
    if thought.heard:
        run.messages.filter(pk__in=thought.heard).update(heard=True)
    turn = Turn(
        run=run,
        prompt=thought.prompt,
        text=storable(thought.text),
        reasoning=storable(thought.reasoning),
        transcript=thought.transcript,
    )
    if turn.text.strip():
        turn.seq = journal.emit("message", turn=turn.pk, role="assistant", text=turn.text)
    else:
        turn.seq = journal.emit("turn", turn=turn.pk)
    turn.save()
    return turn


def _weather(journal: Journal, outage: Unavailable) -> None:
    """Sleep through a passing outage. A lasting one goes to a person; nothing is lost."""
    run, problem = journal.run, storable(str(outage))
    run.outages += 1
    if not outage.passing or run.outages > _MOST_OUTAGES:
        cards.ask(journal, f"{problem}\n\nAnswer to try again.")
        return
    seconds = 2 ** (run.outages - 1) if outage.retry_after is None else outage.retry_after
    wake_at = timezone.now() + timedelta(seconds=min(seconds, _LONGEST_SLEEP))
    journal.set_status(RunStatus.SLEEPING, wake_at=wake_at, reason=problem)
