import pytest

from tests.support.api import sh, step
from tests.support.model import finish, use

pytestmark = pytest.mark.usefixtures("sandbox")


def test_an_extended_run_finishes_and_repeats_nothing(ws):
    steps = [sh(f"echo {number} >> log") for number in range(5)]
    run = ws.run(*steps, autonomy="full", budget={"tool_calls": 3})
    card = run.card("budget")
    assert card["choices"] == ["extend", "stop"]
    assert ws.read("log").split() == ["0", "1", "2"]
    assert (
        "more than the 3 used"
        in run.decide(card, "extend", 400, budget={"tool_calls": 3})["detail"]
    )
    run.decide(card, "extend", budget={"tool_calls": 5})
    run.completes()
    assert ws.read("log").split() == ["0", "1", "2", "3", "4"]
    assert run.data["usage"].keys() == run.data["budget"].keys()
    assert (run.data["usage"]["tool_calls"], run.data["usage"]["turns"]) == (5, 0)


def test_turns_are_checked_before_the_request(ws, model):
    model.script(use("list_files"), use("search", pattern="x"), finish())
    run = ws.start(goal="Look", budget={"turns": 2})
    run.card("budget")
    assert len(model.requests) == 2
    run.choose("extend", "budget", budget={"turns": 10}).completes()


def test_retries_have_a_budget(ws):
    run = ws.run(sh("false", retries=5), budget={"retries": 1})
    assert run.card("budget")["detail"]["spent"] == ["retries"]
    run.choose("stop", "budget").rests("cancelled")
    assert run.statuses == ["failed", "failed", "cancelled"]


def test_work_counts_as_time_and_waiting_does_not(ws):
    run = ws.run(step("wait", seconds=2), sh("sleep 2"), sh("true"), budget={"seconds": 1.9})
    assert run.card("budget")["detail"]["spent"] == ["seconds"]
    assert run.tasks == {"t1": "completed", "t2": "completed", "t3": "in_progress"}


def test_a_workspace_sets_the_defaults(ws):
    ws.set(budget={"tool_calls": 7, "turns": 9})
    budget = ws.run(step("list_files"), budget={"turns": 4}).data["budget"]
    assert (budget["tool_calls"], budget["turns"], budget["retries"]) == (7, 4, 20)
