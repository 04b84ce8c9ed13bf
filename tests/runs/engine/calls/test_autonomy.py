"""The autonomy table with real calls, and what a level may and may not do."""

import pytest

from runs.models import Call
from runs.policy.verdict import Facts, verdict
from tests.support.api import sh, step
from tests.support.autonomy import CELLS

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.mark.parametrize(("risk", "autonomy", "threshold", "ruling"), CELLS)
def test_real_calls_follow_every_cell_of_the_autonomy_table(
    ws, counter, risk, autonomy, threshold, ruling
):
    ws.write("old.txt", "old")
    ws.write(".env", "KEY=hush-hush-123\n")
    call, happened = {
        "safe": (step("read_file", path="old.txt"), lambda: run.calls[0]["observations"]),
        "write": (step("write_file", path="new.txt", content="x"), (ws / "new.txt").exists),
        "external": (sh(counter.command), lambda: counter.hits),
        "destructive": (sh("rm old.txt"), lambda: not (ws / "old.txt").exists()),
        "secret": (step("read_file", path=".env"), lambda: run.calls[0]["observations"]),
    }[risk]
    run = ws.run(call, autonomy=autonomy, threshold=threshold)

    if ruling == "ask":
        card = run.card()
        assert card["risk"] == risk
        assert not happened()
        run.decide(card, "approve")
    run.completes()

    assert happened()
    assert bool(run.cards) == (ruling == "ask")
    assert [(call["risk"], call["verdict"]) for call in run.calls] == [(risk, ruling)]


def test_the_stored_facts_give_the_verdict_again(ws):
    ws.run(step("list_files"), step("write_file", path="a", content="a")).approve().completes()
    stored = Call.objects.exclude(facts=None).order_by("number")
    assert [verdict(Facts(**call.facts)).ruling for call in stored] == ["allow", "ask"]


def test_a_tool_that_is_not_granted_is_denied(ws):
    ws.set(grants=["read_file"])
    run = ws.run(sh("touch x", retries=3), autonomy="full").rests("failed")
    assert run.statuses == ["denied"]
    assert not (ws / "x").exists()


def test_a_grant_withdrawn_while_a_card_waits_stops_the_call(ws):
    run = ws.run(step("write_file", path="a", content="a"))
    card = run.card()
    ws.set(grants=[])
    run.decide(card, "approve")
    assert run.rests("failed").statuses == ["denied"]
    assert not (ws / "a").exists()


@pytest.mark.parametrize("make", [lambda p: step("read_file", path=p), lambda p: sh(f"cat {p}")])
def test_helixs_own_data_is_denied(ws, settings, make):
    run = ws.run(make(str(settings.HELIX_HOME / "secret_key")), autonomy="full")
    run.rests("failed")
    assert run.statuses == ["denied"]
    assert "Helix's own data" in run.output


def test_a_new_level_takes_effect_at_the_next_call_and_answers_no_card(ws):
    run = ws.run(*(step("write_file", path=name, content="x") for name in "ab"))
    card = run.card()
    run.set_level(autonomy="full")
    assert run.card()["id"] == card["id"]
    run.approve().completes()
    assert [call["verdict"] for call in run.calls] == ["ask", "allow"]


def test_at_advisory_not_even_a_rehearsal_runs_before_approval(ws, settings):
    run = ws.run(sh("touch /tmp/ran; echo hi > a.txt"), autonomy="advisory")
    card = run.card()
    assert card["changes"] == []
    assert not (settings.HELIX_HOME / "scratch" / run.id / "tmp" / "ran").exists()
    run.approve().completes()
    assert ws.read("a.txt") == "hi\n"


def test_at_advisory_an_effect_riskier_than_its_card_asks_again(ws):
    ws.write("data.csv", "1")
    ws.write("tidy.py", "import os; os.remove('data.csv')")
    run = ws.run(sh("python3 tidy.py"), autonomy="advisory")
    assert run.card()["risk"] == "write"
    second = run.approve().card()
    assert second["risk"] == "destructive"
    assert (ws / "data.csv").exists()
    run.approve().completes()
    assert not (ws / "data.csv").exists()
