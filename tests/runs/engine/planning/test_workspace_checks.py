"""The workspace's own checks, which Helix runs on a run's result."""

import pytest

from tests.support.api import sh
from tests.support.model import done, finish, plan, task, use

CHECK = "grep -x good state"


@pytest.fixture
def ws(ws, sandbox):
    ws.set(checks=[CHECK])
    return ws


def write(text):
    return use("shell", command=f"echo {text} > state")


def checks_of(run):
    return [call["status"] for call in run.calls if call["kind"] == "check"]


def test_a_failing_check_sends_the_model_back_and_a_passing_one_verifies_the_run(ws, model):
    model.script(write("bad"), finish(), write("good"), finish())
    run = ws.start("full", goal="Set the state.").completes()
    assert f"$ {CHECK}" in model.requests[2].last
    assert checks_of(run) == ["failed", "succeeded"]
    assert run.data["result"]["not_verified"] == []


def test_it_is_not_repeated_if_a_task_has_passed_it_since_the_last_change(ws, model):
    model.script(plan(task("set", check=CHECK)), write("good"), done("set"), finish())
    assert checks_of(ws.start("full", goal="Set the state.").completes()) == ["succeeded"]


def test_a_run_that_changed_nothing_is_not_checked(ws, model):
    model.script(finish("It is empty."))
    assert checks_of(ws.start(goal="What is in the folder?").completes()) == []


def test_a_person_can_let_a_check_that_keeps_failing_go_on_to_the_review(ws, model):
    model.script(write("bad"), finish(), finish(), finish())
    run = ws.start("full", goal="Set the state.", draft=True)
    assert "A check of the workspace fails" in run.card("question")["reasons"][0]
    run.choose("answer", "question", comment="accept")
    (shown,) = run.review()["detail"]["review"]["checks"]
    assert (shown["command"], shown["passed"]) == (CHECK, False)


def test_a_runbook_is_checked_only_for_its_review_and_is_never_held_back(ws):
    assert checks_of(ws.run(sh("echo bad > state"), autonomy="full").completes()) == []
    run = ws.run(sh("echo worse > state"), autonomy="full", draft=True)
    run.review()
    assert checks_of(run) == ["failed"]
