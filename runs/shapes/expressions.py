"""JMESPath expressions over a payload: checking one, and evaluating it with a limit on its work."""

from collections.abc import Iterator
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions
from jmespath.visitor import Options, TreeInterpreter

from runs.errors import Invalid
from runs.shapes import validation
from tools.core.text import count, shorten, suggest

LONGEST = 2000
# Work is counted and not timed, so that a payload gets the same answer on a busy machine.
_MOST_WORK = 2_000_000
_WORK_OF_A_STEP = 10  # a character counts as 1
# These can make a value that is larger than the payload, such as `[@, @] | [@, @] | ...`.
_BUILDERS = {
    "multi_select_list",
    "multi_select_dict",
    "function_expression",
    "projection",
    "filter_projection",
    "value_projection",
}

Node = dict[str, Any]


class Unevaluable(Exception):
    """The expression has no value for this payload. The message is a sentence that says why."""


def check(field: str, value: str) -> str:
    """Return the expression to store, which may be empty. Raises Invalid."""
    expression = validation.text(field, value.strip(), limit=LONGEST, required=False)
    try:
        for node in _nodes(_parse(expression)) if expression else ():
            if node["type"] == "function_expression":
                _check_call(field, node["value"], len(node["children"]))
    except Unevaluable as error:
        raise Invalid(field, f"This is not a JMESPath expression. {error}") from None
    return expression


def evaluate(expression: str, payload: Any) -> Any:
    """Raises Unevaluable."""
    try:
        return _Interpreter().visit(_parse(expression), payload)
    except RecursionError:
        raise Unevaluable("It is nested too deeply.") from None
    # The library lets Python's own errors through, as for `'a' < `1`` or a slice's step of 0.
    except (TypeError, ValueError, ArithmeticError) as error:
        raise Unevaluable(f"{shorten(str(error), 300).rstrip('.')}.") from None


def is_true(value: Any) -> bool:
    """As in JMESPath, where 0 is true."""
    return value is not False and value not in (None, "", [], {})


def at_path(path: str, payload: Any) -> Any:
    """Look up a key of the payload, an expression, or else keys that are joined by dots."""
    if isinstance(payload, dict) and path in payload:
        return payload[path]
    try:
        return evaluate(path, payload)
    except Unevaluable:
        for key in path.split("."):
            payload = payload.get(key) if isinstance(payload, dict) else None
        return payload


class _Allowance:
    def __init__(self) -> None:
        self.left = _MOST_WORK

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise Unevaluable("It takes too much work on this payload. Make it simpler.")

    def spend_on(self, value: Any) -> None:
        """Pay for the size of a value. A part that it holds twice counts twice."""
        unpaid = [value]
        while unpaid:
            item = unpaid.pop()
            self.spend(_WORK_OF_A_STEP + (len(item) if isinstance(item, str) else 0))
            if isinstance(item, dict):
                unpaid += [*item, *item.values()]
            elif isinstance(item, list):
                unpaid += item


class _Functions(Functions):
    def __init__(self, allowance: _Allowance) -> None:
        self.allowance = allowance

    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        match function_name, resolved_args:
            case "join", [str(glue), list(parts)]:  # its result is too large to pay for afterwards
                self.allowance.spend(len(glue) * len(parts))
        self.allowance.spend_on(resolved_args)
        return super().call_function(function_name, resolved_args)


class _Interpreter(TreeInterpreter):
    def __init__(self) -> None:
        self.allowance = _Allowance()
        super().__init__(Options(custom_functions=_Functions(self.allowance)))

    def visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        self.allowance.spend(_WORK_OF_A_STEP)
        value = super().visit(node, *args, **kwargs)
        if node["type"] in _BUILDERS:
            self.allowance.spend_on(value)
        return value


def _parse(expression: str) -> Node:
    try:
        return dict(jmespath.compile(expression).parsed)
    except RecursionError:
        raise Unevaluable("It is nested too deeply.") from None
    except JMESPathError as error:
        raise Unevaluable(_where_it_breaks(expression, error)) from None


def _where_it_breaks(expression: str, error: JMESPathError) -> str:
    position = getattr(error, "lexer_position", getattr(error, "lex_position", None))
    if position is None or position >= len(expression):
        return "It ends too early."
    return (
        f"It cannot be read from character {position + 1} on: "
        f"{shorten(expression[position:], 40)}. "
        "Write a text in single quotes, a number in backticks, and a comparison with ==."
    )


def _nodes(root: Node) -> Iterator[Node]:
    unseen = [root]
    while unseen:
        yield (node := unseen.pop())
        unseen += [child for child in node["children"] if isinstance(child, dict)]


def _check_call(field: str, name: str, given: int) -> None:
    known: dict[str, Any] = Functions.FUNCTION_TABLE
    if name not in known:
        raise Invalid(field, f"JMESPath has no function {name[:40]}. {suggest(name, known)}")
    parameters = known[name]["signature"]
    takes_more = parameters[-1].get("variadic")
    if given < len(parameters) or (given > len(parameters) and not takes_more):
        wanted = f"{'at least ' if takes_more else ''}{count(len(parameters), 'argument')}"
        raise Invalid(field, f"The function {name} takes {wanted}, and is given {given}.")
