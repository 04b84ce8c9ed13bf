"""Following a runbook. What comes next is a function of the task and of its calls so far."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from textwrap import indent
from typing import Any

from django.db import connection
from django.db.models import Q

from runs.models import Call, CallKind, CallStatus, Run, Task, TaskStatus, statements
from runs.planners.base import Planner, Proposal, Reply, Scene, Thinking
from runs.planners.controls import Ask, Delegate, Fail, Finish, Plan, TaskDone
from runs.planners.model import single
from runs.planners.model.choosing import chosen_name
from runs.planners.model.planner import ModelPlanner
from runs.planners.model.settings import NO_MODEL, configured_model
from runs.planners.runbook import reader, templates
from runs.planners.runbook.format import Step
from runs.planners.runbook.script import Script, last_output
from runs.shapes.promotion_terms import Terms
from tools.core.errors import Refused
from tools.core.text import count, head_and_tail
from tools.registry import find_tool

_LONGEST_BACKOFF = 60
_FAILURES = (CallStatus.FAILED, CallStatus.DENIED)
_ATTEMPTS = statements.Query(
    lambda task: (
        Call.objects.filter(task=task)
        .exclude(tool__in=(Plan.name, TaskDone.name))
        .exclude(kind=CallKind.EVIDENCE)
        .order_by("number")
    )
)


class RunbookPlanner(Planner):
    def __init__(self, run: Run) -> None:
        self.run = run

    @cached_property
    def script(self) -> Script:
        return Script(self.run)

    @property
    def wants_recon(self) -> bool:  # type: ignore[override]
        return self.script.has_goals

    def warm_up(self) -> Callable[[], None] | None:
        if self.run.last_call and reader.has_read(self.run.runbook):
            return None

        def read() -> None:
            with closing(connection):  # finding an MCP server's tool reads a row
                for step in self.script.steps.values():
                    self.script.known_calls(step)

        return read

    def propose(self, scene: Scene) -> Reply | Thinking:
        if scene.task is None:
            planned = self.run.tasks.filter(accepted=True).exists()
            return Reply([self._finish() if planned else self.script.plan()])
        step = self.script.steps[scene.task.key]
        if step.goal and scene.agent and scene.agent.is_hosted:
            return Reply([self._through_a_hosted_agent(step, scene.task)])
        has_model = bool(
            step.for_a_model and (chosen_name(self.run, scene.agent) or configured_model())
        )
        if step.goal and has_model:
            if recourse := self._when_the_model_fails(step, scene.task):
                return Reply([recourse])
            return self._for_goals.pursue(scene, self.script.text(step.goal))
        proposal = self._next(step, scene.task)
        if proposal.tool == Ask.name and has_model:
            question = self.script.text(step.for_a_model)
            return single.answer(self.run, scene, question, list(step.routes), proposal)
        return Reply([proposal])

    def check_for(self, task: Task) -> dict[str, Any]:
        check = self.script.steps[task.key].own_check
        return templates.render_args(find_tool("shell"), check, self.script.value)

    def terms_for(self, call: Call) -> Terms | None:
        return (
            self.script.terms(self.script.steps[call.task.key])
            if call.task and call.kind == CallKind.TOOL
            else None
        )

    def is_evidence(self, call: Call) -> bool:
        return call.tool == "shell" and bool(
            call.task and call.task.key in self.script.evidence_steps
        )

    @cached_property
    def _for_goals(self) -> ModelPlanner:
        return ModelPlanner(self.run)

    def _next(self, step: Step, task: Task) -> Proposal:
        calls = _ATTEMPTS.all(task.pk)
        last = calls[-1] if calls else None
        if last and last.status == CallStatus.SUCCEEDED:
            return self._take_route(step, last) if step.route else _done(step)
        # Once the call has succeeded, only its check is tried again.
        attempt = _done(step) if last and last.kind == CallKind.CHECK else self._call(step)
        if last is None or last.status not in _FAILURES:
            return attempt
        edited = any(call.status == CallStatus.SUPERSEDED for call in calls)
        if last.kind == CallKind.TOOL and edited:
            attempt = replace(attempt, args=last.args)  # as the operator edited it
        failures = sum(call.status in _FAILURES for call in calls)
        if failures <= step.retries and last.status != CallStatus.DENIED:
            return replace(attempt, is_retry=True, delay=min(2 ** (failures - 1), _LONGEST_BACKOFF))
        return self._after_retries(step, last, attempt)

    def _through_a_hosted_agent(self, step: Step, task: Task) -> Proposal:
        """The agent works in a child run. After a failure it is told why, and has another try."""
        made = task.calls.filter(Q(tool=Delegate.name) | Q(kind=CallKind.CHECK))
        calls = list(made.order_by("number"))
        goal, last = self.script.text(step.goal), calls[-1] if calls else None
        if last and last.status == CallStatus.SUCCEEDED:
            return _done(step)
        if last and last.kind == CallKind.CHECK and last.status not in _FAILURES:
            return _done(step)  # its card was rejected, and the run has been resumed
        if last:
            output = head_and_tail(last_output(last.observations.all()), 8000)
            goal += f"\n\nAn earlier try failed at {last.gist}:\n{output}"
        attempt = Proposal(Delegate.name, {"jobs": [{"goal": goal, "agent": step.agent}]})
        if last is None:
            return attempt
        if sum(call.status in _FAILURES for call in calls) <= step.retries:
            return replace(attempt, is_retry=True)
        return self._after_retries(step, last, _done(step) if step.own_check else attempt)

    def _take_route(self, step: Step, answer: Call) -> Proposal:
        branch = step.routes.get(last_output(answer.observations.all()).strip())
        if branch is None:  # a person's answer that is none of the choices
            return self._call(step)
        return _done(step) if self.script.is_planned(branch) else self.script.plan(adding=branch)

    def _when_the_model_fails(self, step: Step, task: Task) -> Proposal | None:
        """Return what to do once a check has failed too often, or None to let the model go on."""
        failed = task.calls.filter(kind=CallKind.CHECK, status__in=_FAILURES).order_by("number")
        if not (step.retries or step.on_failure) or failed.count() <= step.retries:
            return None
        return self._after_retries(step, failed.reverse()[0], _done(step))

    def _after_retries(self, step: Step, last: Call, attempt: Proposal) -> Proposal:
        if not self.script.is_planned(step.on_failure):
            return self.script.plan(adding=step.on_failure)
        repairs = self.run.calls.filter(task__key__in=[repair.id for repair in step.on_failure])
        if repairs.filter(number__gt=last.number).exists():
            return replace(attempt, is_retry=True)
        what = "its check" if last.kind == CallKind.CHECK else step.tool or "the model's answer"
        output = head_and_tail(last_output(last.observations.all()), 2000).rstrip()
        summary = f"Task {step.id!r} failed: {what} {last.status}.\n\n{indent(output, '    ')}"
        return Proposal(Fail.name, {"summary": summary})

    def _call(self, step: Step) -> Proposal:
        """Propose the step's call. A step for a model becomes a question if there is no model."""
        if step.for_a_model:
            choices = f" with one of: {', '.join(step.routes)}" if step.routes else ""
            asked = head_and_tail(self.script.text(step.for_a_model), 9000)
            question = f"This step is for a model: {asked}\n\n{NO_MODEL}\n\n"
            question += f"Or do it yourself, then answer{choices}."
            return Proposal(Ask.name, {"question": question})
        try:
            args = templates.render_args(find_tool(step.tool), step.args, self.script.value)
        except Refused as error:
            return Proposal(step.tool, step.args, flaw=str(error))
        return Proposal(step.tool, args)

    def _finish(self) -> Proposal:
        done = self.run.tasks.filter(status=TaskStatus.COMPLETED).count()
        summary = f"The runbook “{self.run.title}” completed {count(done, 'task')}."
        return Proposal(Finish.name, {"summary": summary})


def _done(step: Step) -> Proposal:
    return Proposal(TaskDone.name, {"id": step.id, "summary": ""})
