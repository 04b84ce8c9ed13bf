"""A runbook bound to a run: its values so far, and its tasks as a plan."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from runs.models import CallKind, Observation, Run
from runs.planners.base import Proposal
from runs.planners.controls import Answer, Ask, Delegate, FixedTask, KnownCall, Plan
from runs.planners.runbook import reader, templates
from runs.planners.runbook.format import Step
from runs.planners.runbook.templates import Reference
from runs.shapes.promotion_terms import Terms, command_key
from tools.core.risk import Risk
from tools.core.validation import parse_arguments
from tools.registry import find_tool


class Script:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.runbook = reader.read(run.runbook)
        self.steps = {step.id: step for step in self.runbook.all_steps()}
        self.has_goals = any(step.goal for step in self.steps.values())
        self._known_calls: dict[str, list[KnownCall]] = {}

    def value(self, reference: Reference) -> Any:
        if reference.is_input:
            return self.run.inputs[reference.name]
        task = self.run.tasks.get(key=reference.name)
        if self.steps[task.key].goal and task.summary:
            return task.summary
        own = Q(call__kind=CallKind.TOOL) | Q(call__tool__in=(Ask.name, Answer.name, Delegate.name))
        return last_output(Observation.objects.filter(own, call__task=task)).removesuffix("\n")

    def text(self, template: str) -> str:
        return templates.render_text(template, self.value)

    def is_planned(self, steps: Sequence[Step]) -> bool:
        return not steps or self.run.tasks.filter(key=steps[0].id, accepted=True).exists()

    def plan(self, adding: Sequence[Step] = ()) -> Proposal:
        """The runbook's tasks, with the repairs and the routes that have been taken up."""
        taken = set(self.run.tasks.filter(accepted=True).values_list("key", flat=True))
        tasks = self._tasks(self.runbook.tasks, taken | {step.id for step in adding}, [])
        return Proposal(Plan.name, {"tasks": [task.model_dump(mode="json") for task in tasks]})

    def _tasks(
        self, steps: Sequence[Step], taken: set[str], needs: list[str]
    ) -> Iterator[FixedTask]:
        for step in steps:
            repairs = [repair for repair in step.on_failure if repair.id in taken]
            yield from self._tasks(repairs, taken, needs + step.needs)
            yield self._task(step, needs + step.needs + [repair.id for repair in repairs])
            for branch in step.routes.values():
                yield from self._tasks([s for s in branch if s.id in taken], taken, [step.id])

    def terms(self, step: Step) -> Terms | None:
        """Return the step's promotion terms, with their commands filled in. Raises Refused."""
        if step.promotion is None:
            return None
        shell = find_tool("shell")
        rendered = _with_commands(
            self._terms(step), lambda args: templates.render_args(shell, args, self.value)
        )
        return parse_arguments(Terms, rendered)

    @cached_property
    def evidence_steps(self) -> set[str]:
        """The ids of the steps that run a check which some promotion needs as evidence."""
        promoted = (self._terms(step) for step in self.steps.values() if step.promotion)
        wanted = {command_key(e["check"]) for terms in promoted for e in terms.get("evidence", ())}
        return {key for key, step in self.steps.items() if command_key(step.own_check) in wanted}

    def known_calls(self, step: Step) -> list[KnownCall]:
        """Return the step's calls, with its check last.

        No plan covers a rollback, so that is omitted.
        """
        if step.id not in self._known_calls:
            self._known_calls[step.id] = self._render_calls(step)
        return self._known_calls[step.id]

    def _render_calls(self, step: Step) -> list[KnownCall]:
        calls = [self._known(step.tool, step.args)] if step.tool else []
        if step.promotion:
            terms = self._terms(step)
            calls = [calls[0].model_copy(update={"authority": step.promotion.authority})]
            checked = [*terms.get("evidence", ()), *filter(None, [terms.get("outcome")])]
            calls += [self._known("shell", each["check"]) for each in checked]
        return calls + ([self._known("shell", step.own_check)] if step.check else [])

    def _terms(self, step: Step) -> dict[str, Any]:
        """Return the terms as written, adding the checks of the tasks that the evidence names."""
        terms = step.promotion.stored() if step.promotion else {}
        for each in terms.get("evidence", ()):
            each["check"] = each.get("check") or self.steps[each["name"]].own_check
        return terms

    def _task(self, step: Step, needs: list[str]) -> FixedTask:
        calls = self.known_calls(step)
        check: Any = calls[-1].args if step.check else None
        return FixedTask(
            id=step.id,
            title=step.title or step.id,
            done_when=templates.render_text(step.goal, self._so_far),
            risk=Risk.WRITE if step.goal else Risk.SAFE,
            needs=needs,
            check=check["command"] if check and len(check) == 1 else check,
            calls=calls,
            agent=step.agent,
        )

    def _known(self, tool: str, args: dict[str, Any]) -> KnownCall:
        final = all(reference.is_input for reference in templates.references(args))
        rendered = templates.render_args(find_tool(tool), args, self._so_far)
        return KnownCall(tool=tool, args=rendered, final=final)

    def _so_far(self, reference: Reference) -> Any:
        """A value as a plan can show it, before any task has run."""
        return self.value(reference) if reference.is_input else f"(output of {reference.name})"


def _with_commands(value: Any, render: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    if isinstance(value, list):
        return [_with_commands(item, render) for item in value]
    if not isinstance(value, dict):
        return value
    if "command" in value:
        return render(value)
    return {key: _with_commands(item, render) for key, item in value.items()}


def last_output(observations: QuerySet[Observation]) -> str:
    return observations.order_by("id").values_list("output", flat=True).last() or ""
