"""The controls: the tools with which a planner acts on the run itself."""

import heapq
from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from runs.models import Ending, OutcomeStatus
from runs.shapes.demands import Demands
from runs.shapes.task_check import Check
from tools.core.risk import Risk
from tools.core.text import suggest

MOST_TASKS = 2000
DEEPEST_CHILD = 2  # a run's children may delegate, and theirs may not

TaskId = Annotated[str, Field(min_length=1, max_length=100)]
_Words = Annotated[str, Field(pattern=r"\S", max_length=100_000)]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Control(Arguments):
    name: ClassVar[str]


class PlannedTask(Arguments):
    id: TaskId
    title: Annotated[str, Field(min_length=1, max_length=300)]
    done_when: Annotated[str, Field(description="What will be true once it is done.")]
    tools: list[str] | None = Field(None, description="The tools that it will use.")
    risk: Risk | None = Field(None, description="The highest risk of its calls. Default: write.")
    commands: list[str] | None = Field(None, description="Exact shell commands that it will run.")
    needs: list[str] | None = Field(None, description="Ids of tasks that must be done first.")
    check: Check | None = Field(
        None,
        description="A shell command that exits 0 once it is done. "
        "If it needs a connection, give shell's arguments.",
    )


class Plan(Control):
    """Set the plan. Call it again to replan: give every task that is still to be done."""

    name = "helix_plan"
    tasks: Annotated[Sequence[PlannedTask], Field(min_length=1, max_length=MOST_TASKS)]


class TaskDone(Control):
    """Report a task as done. Its check is then run; without one, it needs a successful call."""

    name = "helix_task_done"
    id: TaskId
    summary: Annotated[str, Field(max_length=100_000)]
    cites: list[str] | None = Field(None, description="Earlier calls that show it, by number.")


class Ask(Control):
    """Ask the operator, when you cannot go on without an answer."""

    name = "helix_ask"
    question: _Words


class Finish(Control):
    """End the run with a report for the operator. `done` is refused while a task is open."""

    name = "helix_finish"
    summary: _Words
    ending: Ending | None = Field(
        None,
        description="Default: done. Otherwise say in the summary what is missing, and why.",
    )


class Assignment(Arguments):
    goal: Annotated[_Words, Field(description="All that it needs to know: it sees nothing else.")]
    agent: str = Field("", description="Default: one like you.")


class Delegate(Control):
    """Have other agents do separate jobs, side by side. You get their reports."""

    name = "helix_delegate"
    jobs: Annotated[list[Assignment], Field(min_length=1, max_length=8)]


class Handoff(Control):
    """Hand this run, with its history, to the agent that suits it better. It keeps it."""

    name = "helix_handoff"
    agent: str
    reason: Annotated[str, Field(max_length=2000)] = ""


class CriticVerdict(Control):
    """Say whether the goal is met."""

    name = "helix_verdict"
    met: bool
    reason: Annotated[str, Field(max_length=20_000)]
    admitted: bool | None = Field(None, description="The agent itself says that it fell short.")


class Answer(Control):
    """What a single request to a model gave, for a step of a runbook."""

    name = "helix_answer"
    text: str
    ok: bool


class KnownCall(Arguments):
    tool: str
    args: dict[str, Any]
    final: bool = True  # false if an argument depends on an output that is not there yet
    authority: Demands | None = None  # of a promotion


class FixedTask(PlannedTask):
    """A task whose calls are known in advance. Only a deterministic planner can give one."""

    calls: Sequence[KnownCall] = ()
    agent: str = ""


class FixedPlan(Plan):
    tasks: Annotated[Sequence[FixedTask], Field(min_length=1, max_length=MOST_TASKS)]


class Fail(Control):
    """End the run as failed. Models are not offered this: they ask a person."""

    name = "helix_fail"
    summary: _Words


class Rest(Control):
    """Sleep until something wakes the run, or the time is up."""

    name = "helix_rest"
    seconds: float


class StartWatching(Control):
    """Take over from earlier runs that would make the same check of an outcome."""

    name = "helix_watch"


class Settle(Control):
    """Say how a promotion's outcome was."""

    name = "helix_settle"
    status: OutcomeStatus


FOR_MODELS: dict[str, type[Control]] = {
    c.name: c for c in (Plan, TaskDone, Ask, Finish, Delegate, Handoff)
}
ALL: dict[str, type[Control]] = FOR_MODELS | {
    c.name: c for c in (FixedPlan, Answer, Fail, Rest, Settle, CriticVerdict, StartWatching)
}


class BrokenNeeds(Exception):
    def __init__(self, task: str, cause: str) -> None:
        super().__init__(f"Task {task!r} {cause}")
        self.task = task


def running_order(needs: Mapping[str, Sequence[str]], done: Collection[str] = ()) -> list[str]:
    """The tasks in the order given, except that each comes after what it needs."""
    place = {key: index for index, key in enumerate(needs)}
    for key, needed in needs.items():
        for other in needed:
            if other not in place and other not in done:
                cause = f"needs {other!r}, which is not a task. {suggest(other, place)}"
                raise BrokenNeeds(key, cause)
    sorter = TopologicalSorter({key: [n for n in needs[key] if n in place] for key in needs})
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise BrokenNeeds(cycle[0], f"is in a cycle of needs: {' needs '.join(cycle)}.") from None
    order: list[str] = []
    ready: list[tuple[int, str]] = []
    while sorter.is_active():
        for key in sorter.get_ready():
            heapq.heappush(ready, (place[key], key))
        order.append(heapq.heappop(ready)[1])
        sorter.done(order[-1])
    return order
