import pytest

from runs.policy.verdict import Facts, Matched, verdict
from tests.support.autonomy import CELLS, TABLE


def rule(ruling):
    return Matched(ruling=ruling, rule="r", description="a rule")


def decide(risk="write", autonomy="semi", **facts):
    found = verdict(Facts(risk=risk, autonomy=autonomy, **facts))
    return found.ruling, found.by.stored(found.rule_ids)


@pytest.mark.parametrize(("risk", "autonomy", "threshold", "ruling"), CELLS)
def test_the_verdict_follows_the_autonomy_table(risk, autonomy, threshold, ruling):
    assert decide(risk, autonomy, threshold=threshold)[0] == ruling


def test_the_threshold_matters_only_at_full():
    assert decide("external", "semi", threshold="external")[0] == "ask"
    assert decide("write", "semi", threshold="external")[0] == "ask"


@pytest.mark.parametrize(
    ("facts", "by"),
    [
        ({"granted": False}, "grants"),
        ({"rules": rule("deny")}, "rule r"),
        ({"forbidden": "Helix's own data"}, "protection"),
        ({"repeats_rejected": "No."}, "rejection"),
    ],
)
@pytest.mark.parametrize("risk", TABLE)
def test_a_denial_comes_before_everything(facts, by, risk):
    assert decide(risk, "full", planned=True, **facts) == ("deny", by)


@pytest.mark.parametrize("risk", ["destructive", "secret"])
def test_nothing_allows_what_always_asks(risk):
    allowed = {"threshold": "external", "planned": True, "rules": rule("allow")}
    assert decide(risk, "full", **allowed) == ("ask", "risk")


def test_advisory_and_a_rejected_path_outrank_rule_and_plan():
    allowed = {"planned": True, "rules": rule("allow")}
    assert decide("safe", "advisory", **allowed) == ("ask", "level")
    assert decide("write", "full", rejected_paths=["a"], **allowed) == ("ask", "rejection")
    assert decide("safe", "full", planned=True, rules=rule("ask")) == ("ask", "rule r")


def test_only_a_rule_allows_an_unconfined_command():
    assert decide("safe", "full", unconfined="off", planned=True) == ("ask", "sandbox")
    assert decide("write", unconfined="off", rules=rule("allow")) == ("allow", "rule r")


def test_unreadable_code_asks_unless_a_plan_showed_it():
    assert decide("external", "full", threshold="external", opaque=True) == ("ask", "code")
    assert decide("external", opaque=True, planned=True) == ("allow", "plan")
