"""JMESPath expressions: their faults are named when they are saved, and their work is bounded."""

import pytest

from runs.errors import Invalid
from runs.shapes import expressions

DOUBLING = " | ".join(["[@, @]"] * 60)


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("action = 'opened'", "from character 8 on"),
        ("action ==", "ends too early"),
        ("count > 3", "a number in backticks"),
        ("'open", "from character 1 on"),
        ("contain(a, 'b')", "Did you mean"),
        ("a || length(b, c)", "takes 1 argument, and is given 2"),
        ("not_null()", "at least 1 argument"),
        ("(" * 999 + "a" + ")" * 999, "nested too deeply"),
        ("a" * 2001, "the limit is 2,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(expression, said):
    with pytest.raises(Invalid) as refusal:
        expressions.check("when", expression)
    assert refusal.value.field == "when"
    assert said in refusal.value.cause


@pytest.mark.parametrize(
    "expression",
    [
        f"{DOUBLING} | to_string(@)",
        f"({DOUBLING}) == ({DOUBLING})",
        " | ".join(["[@, @][]"] * 60),
        " | ".join(["to_string([@])"] * 60),
        "join(text, items[].to_string(@))",
        f"items[].'{'x' * 1900}'".replace("].'", "].not_null('") + ")",
    ],
    ids=lambda value: value[-20:],
)
def test_an_expression_that_would_explode_is_stopped(expression):
    payload = {"text": "x" * 50_000, "items": [0] * 10_000}
    with pytest.raises(expressions.Unevaluable, match="too much work"):
        expressions.evaluate(expressions.check("when", expression), payload)


def test_an_ordinary_expression_can_go_through_the_largest_payload():
    alerts = [{"labels": {"host": f"web-{n}", "severity": "page"}} for n in range(2000)]
    expression = "length(alerts[?labels.severity == 'page' && contains(labels.host, '-')])"
    assert expressions.evaluate(expression, {"alerts": alerts}) == 2000


@pytest.mark.parametrize("expression", ["contains(a, 'b')", "c < `1`", "d[::0]", "sum(e)"])
def test_a_value_of_the_wrong_kind_is_no_crash(expression):
    with pytest.raises(expressions.Unevaluable):
        expressions.evaluate(expression, {"c": "text", "d": [1], "e": [10**400, 0.5]})


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("a.b", "whole"),
        ("a.c", 2),
        ("a.app-name", 3),
        ("list[0]", 4),
        ("order-id", None),
        ("", None),
    ],
)
def test_a_path_is_a_key_first_and_then_an_expression(path, value):
    payload = {"a.b": "whole", "a": {"b": 1, "c": 2, "app-name": 3}, "list": [4]}
    assert expressions.at_path(path, payload) == value
