"""Following a runbook. What comes next is a function of the task and of its calls so far."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

from runs.models import Call, CallKind, CallStatus, Observation, Run, Task, TaskStatus
from runs.planners.base import Planner, Proposal, Reply, Scene, Thinking
from runs.planners.controls import Ask, Fail, Finish, FixedTask, KnownCall, Plan, TaskDone
from runs.planners.model.planner import ModelPlanner
from runs.planners.model.settings import NO_MODEL, configured_model
from runs.planners.runbook import reader, templates
from runs.planners.runbook.format import Step
from runs.planners.runbook.templates import Reference
from tools.errors import Refused
from tools.registry import find_tool
from tools.risk import Risk
from tools.text import count, head_and_tail

_LONGEST_BACKOFF = 60
_FAILURES = (CallStatus.FAILED, CallStatus.DENIED)


class RunbookPlanner(Planner):
    def __init__(self, run: Run) -> None:
        self.run = run
        self.runbook = reader.read(run.runbook)
        self.steps = {step.id: step for step in self.runbook.all_steps()}

    def propose(self, scene: Scene) -> Reply | Thinking:
        if scene.task is None:
            planned = self.run.tasks.filter(accepted=True).exists()
            return Reply([self._finish() if planned else self._plan(set())])
        step = self.steps[scene.task.key]
        if step.goal and configured_model():
            if recourse := self._when_the_model_fails(step, scene.task):
                return Reply([recourse])
            return self._for_goals.pursue(scene, templates.render_text(step.goal, self._value))
        return Reply([self._next(step, scene.task)])

    def check_for(self, task: Task) -> str:
        return templates.render_command(self.steps[task.key].check, self._value)

    @cached_property
    def _for_goals(self) -> ModelPlanner:
        return ModelPlanner(self.run)

    def _next(self, step: Step, task: Task) -> Proposal:
        calls = list(task.calls.exclude(tool__in=(Plan.name, TaskDone.name)).order_by("number"))
        last = calls[-1] if calls else None
        done = _done(step)
        if last and last.status == CallStatus.SUCCEEDED:
            return done
        # Once the call has succeeded, only its check is tried again.
        attempt = done if last and last.kind == CallKind.CHECK else self._call(step)
        if last is None or last.status not in _FAILURES:
            return attempt
        if last.kind == CallKind.TOOL and last.position != last.number:
            attempt = replace(attempt, args=last.args)  # as the operator edited it
        failures = sum(call.status in _FAILURES for call in calls)
        if failures <= step.retries and last.status != CallStatus.DENIED:
            return replace(attempt, is_retry=True, delay=min(2 ** (failures - 1), _LONGEST_BACKOFF))
        return self._after_retries(step, last, attempt)

    def _when_the_model_fails(self, step: Step, task: Task) -> Proposal | None:
        """A failed check goes back to the model, unless the step says how often that may be."""
        failed = task.calls.filter(kind=CallKind.CHECK, status__in=_FAILURES).order_by("number")
        if not (step.retries or step.on_failure) or failed.count() <= step.retries:
            return None
        return self._after_retries(step, failed.reverse()[0], _done(step))

    def _after_retries(self, step: Step, last: Call, attempt: Proposal) -> Proposal:
        if step.on_failure:
            present = set(self.run.tasks.filter(accepted=True).values_list("key", flat=True))
            if step.on_failure[0].id not in present:
                return self._plan(present | {step.on_failure[0].id})
            repairs = self.run.calls.filter(task__key__in=[repair.id for repair in step.on_failure])
            if repairs.filter(number__gt=last.number).exists():
                return replace(attempt, is_retry=True)
        what = "its check" if last.kind == CallKind.CHECK else last.tool
        output = head_and_tail(self._last_output(last.observations.all()), 2000)
        summary = f"Task {step.id!r} failed: {what} {last.status}.\n\n```\n{output}\n```"
        return Proposal(Fail.name, {"summary": summary})

    def _call(self, step: Step) -> Proposal:
        if step.goal:
            goal = templates.render_text(step.goal, self._value)
            question = f"This step is for a model: {goal}\n\n{NO_MODEL}\n\n"
            return Proposal(Ask.name, {"question": question + "Or do it yourself, then answer."})
        try:
            return Proposal(
                step.tool, templates.render_args(find_tool(step.tool), step.args, self._value)
            )
        except Refused as error:
            return Proposal(step.tool, step.args, flaw=str(error))

    def _plan(self, present: set[str]) -> Proposal:
        """The runbook's tasks, with the repairs of those whose first repair is in `present`."""
        tasks = self._tasks(self.runbook.tasks, present, [])
        return Proposal(Plan.name, {"tasks": [task.model_dump(mode="json") for task in tasks]})

    def _tasks(
        self, steps: Sequence[Step], present: set[str], needs: list[str]
    ) -> Iterator[FixedTask]:
        for step in steps:
            repairs = (
                step.on_failure if step.on_failure and step.on_failure[0].id in present else []
            )
            yield from self._tasks(repairs, present, needs + step.needs)
            yield self._task(step, needs + step.needs + [repair.id for repair in repairs])

    def _task(self, step: Step, needs: list[str]) -> FixedTask:
        calls = [self._known(step.tool, step.args)] if step.tool else []
        calls += [self._known("shell", {"command": step.check})] if step.check else []
        return FixedTask(
            id=step.id,
            title=step.title or step.id,
            done_when=templates.render_text(step.goal, self._so_far),
            risk=Risk.WRITE if step.goal else Risk.SAFE,
            needs=needs,
            check=calls[-1].args["command"] if step.check else None,
            calls=calls,
        )

    def _known(self, tool: str, args: dict[str, Any]) -> KnownCall:
        final = all(reference.is_input for reference in templates.references(args))
        rendered = templates.render_args(find_tool(tool), args, self._so_far)
        return KnownCall(tool=tool, args=rendered, final=final)

    def _finish(self) -> Proposal:
        done = self.run.tasks.filter(status=TaskStatus.COMPLETED).count()
        summary = f"The runbook “{self.runbook.name}” completed {count(done, 'task')}."
        return Proposal(Finish.name, {"summary": summary})

    def _so_far(self, reference: Reference) -> Any:
        """A value as a plan can show it, before any task has run."""
        return self._value(reference) if reference.is_input else f"(output of {reference.name})"

    def _value(self, reference: Reference) -> Any:
        if reference.is_input:
            return self.run.inputs[reference.name]
        task = self.run.tasks.get(key=reference.name)
        if self.steps[task.key].goal and task.summary:
            return task.summary
        own = Observation.objects.filter(call__task=task, call__kind=CallKind.TOOL)
        answers = Observation.objects.filter(call__task=task, call__tool=Ask.name)
        return self._last_output(own | answers).removesuffix("\n")

    @staticmethod
    def _last_output(observations: QuerySet[Observation]) -> str:
        return observations.order_by("id").values_list("output", flat=True).last() or ""


def _done(step: Step) -> Proposal:
    return Proposal(TaskDone.name, {"id": step.id, "summary": ""})
