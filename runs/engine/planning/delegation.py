"""Several agents: delegating to child runs, and handing a run over to a peer."""

import math

from runs.engine.context.permissions import Permissions
from runs.engine.drafts.agent_choice import choose_agent
from runs.engine.jobs import Steps, lock_workspace
from runs.engine.state import budgets, calls, new_run
from runs.engine.state.journal import Journal
from runs.errors import Invalid
from runs.models import FINAL, HOSTED, Call, Conversation, Run, RunStatus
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
            if _is_hosted(run, assignment.agent or run.agent):
                _require_room_for_a_hosted_agent(run, assignment.agent, len(request.jobs))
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
    if _is_hosted(run, request.agent):
        raise Refused(f"{request.agent} is a hosted agent, so it cannot take over. Delegate to it.")
    run.agent = request.agent
    if run.parent_id is None:
        Conversation.objects.filter(pk=run.conversation_id).update(agent=request.agent)
    journal.emit(events.HandedOff(agent=request.agent, reason=request.reason))
    calls.observe(journal, call, f"From here on, you are the agent {request.agent!r}.", ok=True)
    calls.drop_open_calls(journal, "Not run: it came after the handoff.")


def _is_hosted(run: Run, name: str) -> bool:
    """Raises Refused if there is no such agent."""
    team = {agent.name: agent for agent in run.workspace.agents.all()}
    if name and name not in team:
        raise Refused(f"There is no agent {name!r}. {suggest(name, list(team))}")
    return bool(name) and team[name].is_hosted


def _require_room_for_a_hosted_agent(run: Run, name: str, jobs: int) -> None:
    if jobs > 1 or run.parent_id:
        raise Refused(
            f"{name} is a hosted agent. Whatever changes in the draft is taken for its work, so it "
            "works alone: only the first run can delegate to it, and with no other job beside it."
        )
    level = Permissions.for_run(run).autonomy
    try:
        choose_agent(run.workspace, name, draft=run.draft_id is not None, autonomy=level)
    except Invalid as error:
        raise Refused(error.cause) from None


def _start(journal: Journal, call: Call, job: Assignment, siblings: int) -> Run:
    parent, agent = journal.run, job.agent or journal.run.agent
    child = new_run.make(
        parent.workspace,
        cause=parent,
        delegated_by=call,
        goal=job.goal,
        title=shorten(job.goal, 120),
        agent=agent,
        planner=HOSTED if _is_hosted(parent, agent) else parent.planner,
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
