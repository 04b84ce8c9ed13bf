"""The critic, checks that are run again, and the report."""

import pytest

from tests.support.api import sh
from tests.support.model import Fail, Say, done, finish, plan, task, use

pytestmark = pytest.mark.usefixtures("sandbox")
NO = use("helix_verdict", met=False, reason="The greeting is missing.")


def write(path, content):
    return use("write_file", path=path, content=content)


def test_the_critic_gets_the_record_in_a_fresh_context_and_may_be_another_model(
    ws, model, settings
):
    settings.HELIX_CRITIC_MODEL = "openai:sceptic"
    model.script(
        Say("Private musing", [plan("work")]),
        [write("a", "hello\n"), done("work"), finish("I did it")],
    )
    run = ws.start(goal="Write a greeting", autonomy="full").completes()
    (critique,) = model.critiques
    assert (critique.body["model"], critique.tools) == ("sceptic", ["helix_verdict"])
    assert all(
        part in critique.last for part in ("Write a greeting", "Wrote a.", "+hello", "I did it")
    )
    assert "Private musing" not in critique.text
    assert "helix_verdict" not in model.requests[0].tools
    assert run.data["usage"]["turns"] == 2


def test_a_no_sends_the_run_back(ws, model):
    model.verdicts.append(NO)
    model.script(finish(), [plan("greet"), write("a", "hi"), done("greet"), finish()])
    ws.start(goal="Greet", autonomy="full").completes()
    assert "The greeting is missing." in model.requests[1].last


@pytest.mark.parametrize("verdict", [NO, Say("Looks fine to me")])
def test_after_a_few_times_it_goes_to_a_person_who_can_overrule_it(ws, model, verdict):
    model.verdicts += [verdict] * 3
    model.otherwise = finish()
    run = ws.start(goal="Greet")
    assert "critic" in run.card("question")["reasons"][0]
    assert len(model.critiques) == 3
    doubt = run.say("Accept").completes().data["result"]["not_verified"][0]
    assert "ada accepted the run all the same" in doubt


def test_any_other_answer_goes_to_the_model(ws, model):
    model.verdicts += [NO] * 3
    model.otherwise = finish()
    run = ws.start(goal="Greet")
    run.card("question")
    run.say("No greeting is needed").completes()
    assert "No greeting is needed" in model.requests[-1].last
    assert "No greeting is needed" in model.critiques[-1].last


def test_a_critic_that_cannot_be_reached_is_no_yes(ws, model):
    model.verdicts.append(Fail(401))
    model.script(finish())
    run = ws.start(goal="Go")
    run.card("question")
    run.say("Try again")
    model.script(finish())
    run.completes()
    assert len(model.critiques) == 2


def test_a_check_that_passed_before_later_changes_is_run_again(ws, model):
    model.script(
        plan(task("one", check="grep -q good a"), "two"), [write("a", "good"), done("one")]
    )
    model.script(
        [write("a", "bad"), done("two"), finish()],
        [write("a", "good again"), done("one"), finish()],
    )
    run = ws.start(goal="Go", autonomy="full").completes()
    assert "is open again" in model.requests[3].last
    checks = [call["status"] for call in run.calls if call["kind"] == "check"]
    assert checks == ["succeeded", "failed", "succeeded"]


def test_the_report_comes_from_the_record(ws, model, client, settings):
    settings.HELIX_MODEL_INPUT_PRICE = settings.HELIX_MODEL_OUTPUT_PRICE = 2
    model.script(plan(task("make", check="test -f a"), "tidy"), [write("a", "1\n"), done("make")])
    model.script([use("list_files"), done("tidy"), finish("Made it")])
    run = ws.start(goal="Go").approve().completes()
    result, usage = run.data["result"], run.data["usage"]
    assert result["changes"] == [{"path": "a", "change": "created", "added": 1, "removed": 0}]
    assert result["checks"] == [{"task": "make", "command": "test -f a", "exit_code": 0}]
    assert [(d["actor"], d["choice"]) for d in result["decisions"]] == [
        ("ada", "step_by_step"),
        ("ada", "approve"),
    ]
    assert result["not_verified"] == ["No check confirms: Tidy."]
    assert usage["cost_usd"] == pytest.approx(usage["tokens"] * 2e-6, abs=1e-5)

    client.force_login(ws.api.user)
    saved = client.get(f"/runs/{run.id}/report.md").text
    assert "- `test -f a` exited with 0" in saved
    assert f"${usage['cost_usd']:.4f}" in saved


def test_a_runbooks_report_admits_a_check_that_later_steps_outdated(ws):
    run = ws.run(sh("touch a", check="test -f a"), sh("mv a b"), autonomy="full").completes()
    assert run.data["result"]["not_verified"] == [
        "Checked before later changes, and not again: t1."
    ]


@pytest.mark.parametrize("budget", [{"tokens": 100}, {"cost_usd": 0.001}])
def test_tokens_and_cost_are_checked_before_each_request(ws, model, settings, budget):
    settings.HELIX_MODEL_INPUT_PRICE = 10
    model.script(finish())
    run = ws.start(goal="Go", budget=budget)
    assert run.card("budget")["detail"]["spent"] == list(budget)
    assert (len(model.requests), model.critiques) == (1, [])
    run.choose("extend", "budget", budget=dict.fromkeys(budget, 100_000)).completes()


def test_a_check_that_changes_files_outdates_the_checks_before_it(ws, model):
    tasks = task("a", check="grep -q good f"), task("b", check="echo bad > f")
    model.script(plan(*tasks), [write("f", "good"), done("a"), done("b"), finish()])
    model.script(use("helix_ask", question="?"))
    run = ws.start(goal="Go", autonomy="full")
    run.card("question")
    assert run.tasks["a"] == "in_progress"


def test_new_work_under_the_id_of_a_completed_task_is_refused(ws, model):
    model.script(
        plan("a"), [use("list_files"), done("a")], plan(task("a", check="false")), finish()
    )
    ws.start(goal="Go", autonomy="full").completes()
    assert "a new id" in model.requests[3].last
