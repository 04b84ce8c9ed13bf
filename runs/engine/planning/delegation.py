"""Several agents: delegating to child runs, and handing a run over to a peer."""

import math

from runs.engine.context.permissions import Permissions
from runs.engine.jobs import Steps, lock_workspace
from runs.engine.state import budgets, calls, new_run
from runs.engine.state.journal import Journal
from runs.models import FINAL, Call, Conversation, Run, RunStatus
from runs.planners.controls import Assignment, Delegate, Handoff
from runs.shapes import events
from tools.core.errors import Refused
from tools.core.text import head_and_tail, shorten, suggest

_WHOLE_NUMBERS = ("turns", "tool_calls", "retries", "tokens")


def delegate(journal: Journal, call: Call, request: Delegate) -> None:
    """Start child runs, or collect their results. The run sleeps until they have all ended."""
    run = journal.run
    children = list(run.children.filter(delegated_by=call).order_by("created_at", "pk"))
    if not children:
        for assignment in request.jobs:
            _require_agent(run, assignment.agent or run.agent)
        if budgets.allows(journal, budgets.FOR_A_TURN):
            started = [_start(journal, call, job, len(request.jobs)) for job in request.jobs]
            journal.emit(events.Delegated(runs=[child.pk for child in started]))
            journal.set_status(RunStatus.SLEEPING)
    elif any(child.status not in FINAL for child in children):
        journal.set_status(RunStatus.SLEEPING)
    else:
        for child in children:
            budgets.spend(run, **child.usage)
        ok = all(child.status == RunStatus.COMPLETED for child in children)
        calls.observe(journal, call, "\n\n".join(map(_outcome, children)), ok=ok)


def hand_off(journal: Journal, call: Call, request: Handoff) -> Steps[None]:
    """Give the run, its history and the conversation's later runs to another agent."""
    run = journal.run
    yield from lock_workspace()  # changing the conversation needs this lock
    _require_agent(run, request.agent)
    run.agent = request.agent
    if run.parent_id is None:
        Conversation.objects.filter(pk=run.conversation_id).update(agent=request.agent)
    journal.emit(events.HandedOff(agent=request.agent, reason=request.reason))
    calls.observe(journal, call, f"From here on, you are the agent {request.agent!r}.", ok=True)
    calls.drop_open_calls(journal, "Not run: it came after the handoff.")


def _require_agent(run: Run, name: str) -> None:
    names = list(run.workspace.agents.values_list("name", flat=True))
    if name and name not in names:
        raise Refused(f"There is no agent {name!r}. {suggest(name, names)}")


def _start(journal: Journal, call: Call, job: Assignment, siblings: int) -> Run:
    parent = journal.run
    child = new_run.make(
        parent.workspace,
        cause=parent,
        delegated_by=call,
        goal=job.goal,
        title=shorten(job.goal, 120),
        agent=job.agent or parent.agent,
        tool_limit=sorted(Permissions.for_run(parent).grants),
        budget={key: _share(parent, key, siblings) for key in parent.budget},
    )
    # Sharing the conversation gives the child the same autonomy level as its parent.
    new_run.begin(child, parent.conversation)
    return child


def _share(parent: Run, key: str, siblings: int) -> float:
    """Return a child's equal share of the remaining budget. The parent keeps a share too."""
    share: float = max(parent.budget[key] - parent.usage[key], 0) / (siblings + 1)
    return math.floor(share) if key in _WHOLE_NUMBERS else round(share, 6)


def _outcome(child: Run) -> str:
    summary = (child.result or {}).get("summary", "It gave no report.")
    return f"## {child.title} ({child.shown_status})\n{head_and_tail(summary, 8000)}"
