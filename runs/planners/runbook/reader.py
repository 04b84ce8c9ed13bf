"""Reading a runbook, and checking all that can be checked before it runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

from runs.errors import Invalid
from runs.planners.controls import MOST_TASKS, BrokenNeeds, running_order
from runs.planners.runbook import inputs, templates
from runs.planners.runbook.format import Runbook, Step
from runs.planners.runbook.templates import Reference
from runs.shapes import yaml_reader
from runs.shapes.promotion_terms import Terms
from runs.shapes.task_check import arguments_of
from runs.shapes.yaml_reader import Document, Unreadable, as_text
from tools.core.allowance import TooComplex, time_limit
from tools.core.errors import Refused
from tools.core.text import suggest
from tools.core.validation import InvalidArguments, Where
from tools.registry import find_tool

_SECONDS_FOR_CHECKS = 8  # the largest ordinary runbook takes a third of that
_remembered: WeakValueDictionary[str, Runbook] = WeakValueDictionary()  # what `read` has cached


class InvalidRunbook(Invalid):
    def __init__(self, error: Unreadable) -> None:
        super().__init__("runbook", f"Correct {error}")
        self.line = error.line


@lru_cache(maxsize=256)
def outline(text: str) -> Runbook:
    """Parse a runbook without checking its steps. A saved runbook may have lost a tool since."""
    try:
        return _parse(yaml_reader.read(text))
    except Unreadable as error:
        raise InvalidRunbook(error) from None


def check(text: str) -> Runbook:
    """Like `read`, but against the tools that exist now, and not from a cache."""
    return _read(text, None)[0]


@lru_cache(maxsize=64)
def read(text: str) -> Runbook:
    """Parse and check a runbook. Raises Invalid, with the line and the cause."""
    runbook = _remembered[text] = _read(text, None)[0]
    return runbook


def has_read(text: str) -> bool:
    """Whether `read` would answer at once."""
    return text in _remembered


def check_with_inputs(text: str, given: Mapping[str, Any]) -> tuple[Runbook, dict[str, Any]]:
    """The runbook and its complete, typed inputs, with every argument checked against them."""
    return _read(text, given)


def _read(text: str, given: Mapping[str, Any] | None) -> tuple[Runbook, dict[str, Any]]:
    try:
        document = yaml_reader.read(text)
        runbook = _parse(document)
        for name, declared in runbook.inputs.items():
            with _at(document, ("inputs", name, "choices")):
                inputs.choices_of(declared)
            if declared.default is not None:
                with _at(document, ("inputs", name, "default")):
                    inputs.convert(declared, declared.default)
        values = None if given is None else inputs.bind(runbook, given)
        _Checker(document, runbook, values).steps(runbook.tasks, ("tasks",), set())
    except Unreadable as error:
        raise InvalidRunbook(error) from None
    except TooComplex:
        raise Invalid(
            "runbook", "The runbook takes too long to check. Move long commands to scripts."
        ) from None
    return runbook, values or {}


def _parse(document: Document) -> Runbook:
    if not isinstance(document.value, dict):
        raise document.error((), "a runbook is a mapping with `tasks`, a list.")
    runbook = document.parse(Runbook)
    if sum(1 for _ in runbook.all_steps()) > MOST_TASKS:
        raise document.error(("tasks",), f"there are more than {MOST_TASKS:,} tasks.")
    return runbook


@contextmanager
def _at(document: Document, where: Where) -> Iterator[None]:
    try:
        yield
    except InvalidArguments as error:
        name, cause = error.problems[0]
        raise document.error((*where, *name.split(".")), cause) from None
    except Refused as error:
        raise document.error(where, str(error)) from None


class _Checker:
    def __init__(self, document: Document, runbook: Runbook, values: dict[str, Any] | None) -> None:
        self.document = document
        self.runbook = runbook
        self.values = values
        self.seen: set[str] = set()
        self.with_checks = {step.id for step in runbook.all_steps() if step.own_check}
        self.checkpoint = time_limit(_SECONDS_FOR_CHECKS)
        self.filled_in = 0  # the characters of the inputs, once for each use

    def steps(self, steps: Sequence[Step], where: Where, earlier: set[str]) -> None:
        """Check a list of steps. `earlier` has the ids of the tasks that run before them."""
        index_of = {}
        for index, step in enumerate(steps):
            if step.id in self.seen:
                raise self.document.error((*where, index, "id"), f"{step.id!r} is a duplicate id.")
            self.seen.add(step.id)
            index_of[step.id] = index
        try:
            order = running_order({step.id: step.needs for step in steps}, done=earlier)
        except BrokenNeeds as error:
            raise self.document.error((*where, index_of[error.task], "needs"), str(error)) from None
        earlier = set(earlier)
        for key in order:
            step = steps[index_of[key]]
            place = (*where, index_of[key])
            self.action(step, place, earlier)
            if step.promotion:
                with _at(self.document, (*place, "promotion")):
                    self.terms(step.promotion, earlier)
            earlier.add(key)
            with _at(self.document, (*place, "check")):
                check = arguments_of(step.check)
                self.check_references(check, earlier)
                templates.render_command(check.get("command", ""), self.sample)
            if step.on_failure:
                self.repairs(step, (*place, "on_failure"), earlier)
            for choice, branch in step.routes.items():
                self.steps(branch, (*place, "routes", choice), earlier)

    def repairs(self, step: Step, where: Where, earlier: set[str]) -> None:
        for index, repair in enumerate(step.on_failure):
            if step.id in repair.needs:
                cause = f"{step.id!r} waits for its repairs, so this would be a cycle of needs."
                raise self.document.error((*where, index, "needs"), cause)
        self.steps(step.on_failure, where, earlier)

    def action(self, step: Step, where: Where, earlier: set[str]) -> None:
        kinds = [kind for kind in ("tool", "goal", "prompt", "route") if getattr(step, kind)]
        if len(kinds) != 1:
            cause = f"task {step.id!r} needs either `tool` or `goal`, or `prompt` or `route`."
            raise self.document.error(where, cause)
        for key, allowed in {
            "args": step.tool,
            "agent": not step.tool,
            "routes": step.route,
            "promotion": step.tool,
        }.items():
            if getattr(step, key) and not allowed:
                raise self.document.error((*where, key), f"does not go with `{kinds[0]}`.")
        if step.route and len(step.routes) < 2:
            raise self.document.error((*where, "routes"), "a route needs at least two choices.")
        if step.for_a_model:
            with _at(self.document, (*where, kinds[0])):
                self.check_references(step.for_a_model, earlier)
            return
        with _at(self.document, (*where, "tool")):
            tool = find_tool(step.tool)
        with _at(self.document, (*where, "args")):
            self.check_references(step.args, earlier)
            try:
                tool.parse(templates.render_args(tool, step.args, self.sample))
            except InvalidArguments as error:
                # An argument that depends on a value is checked once that value is there.
                pending = {name for name, value in step.args.items() if self.depends(value)}
                pending &= set(tool.schema["properties"])
                if left := [p for p in error.problems if p[0].split(".")[0] not in pending]:
                    raise InvalidArguments(left) from None

    def terms(self, terms: Terms, earlier: set[str]) -> None:
        for name in (each.name for each in terms.evidence if not each.check):
            if name not in earlier or name not in self.with_checks:
                raise Refused(
                    f"the evidence {name!r} needs a `check`, or the id of an earlier task that "
                    f"runs a command. {suggest(name, earlier & self.with_checks)}"
                )
        for command in terms.commands():
            self.check_references(command.stored(), earlier)
            templates.render_command(command.command, self.sample)

    def check_references(self, template: Any, earlier: set[str]) -> None:
        self.checkpoint()
        for reference in templates.references(template):
            name = reference.name
            if reference.is_input and name not in self.runbook.inputs:
                raise Refused(f"there is no input {name!r}. {suggest(name, self.runbook.inputs)}")
            if reference.is_input and self.values:
                self.filled_in += len(as_text(self.values[name]))
                templates.refuse_too_much(self.filled_in)
            if not reference.is_input and name not in earlier:
                raise Refused(f"no task {name!r} has run by then. {suggest(name, earlier)}")

    def depends(self, template: Any) -> bool:
        return any(not r.is_input or self.values is None for r in templates.references(template))

    def sample(self, reference: Reference) -> Any:
        return self.values[reference.name] if reference.is_input and self.values else "value"
