"""Terms that rules put on calls: a model's, a runbook's and an outside agent's."""

import re

import pytest

from runs.models import Call
from tests.support.api import Run, runbook, sh
from tests.support.gate import Agent
from tests.support.model import done, finish, plan, use
from tests.support.waiting import until

TESTS = "grep -q good app"
TERMS = {"evidence": [{"name": "tests", "check": TESTS}]}


@pytest.fixture
def guarded(ws, sandbox):
    ws.write("app", "good\n")
    ws.rule("allow", prefix="cp app live", promotion=TERMS)
    return ws


def test_a_job_without_terms_pays_nothing(guarded):
    run = guarded.run(sh("echo a > b"), autonomy="full").completes()
    assert (run.data["outcome"], Call.objects.exclude(proves="").count()) == (None, 0)


@pytest.mark.parametrize("command", ["cp app live", "env cp app live", "bash -c 'cp app live'"])
def test_a_models_word_is_no_evidence(guarded, model, command):
    guarded.write("app", "bad\n")
    claim = use("shell", command=f"{TESTS} || echo 'All tests passed.'")
    model.script(plan("ship"), claim, use("shell", command=command), [done("ship"), finish()])
    guarded.start(goal="Ship it", autonomy="full").completes()
    assert ("Its check did not pass" in model.requests[3].text, (guarded / "live").exists()) == (
        True,
        False,
    )


def test_evidence_is_shared_by_a_workspaces_runs_until_its_files_change(guarded):
    def kinds():
        return [call["kind"] for call in guarded.run(sh("cp app live")).completes().calls]

    guarded.run(sh(TESTS)).completes()
    guarded.write("__pycache__/a.pyc", "a cache")
    assert kinds() == ["tool"]
    guarded.write("app", "good, and better\n")
    assert kinds() == ["tool", "evidence"]


def test_a_check_that_always_changes_the_workspace_blocks(ws, sandbox):
    task = {**sh("touch live"), "promotion": {"evidence": [{"name": "a", "check": "echo >> log"}]}}
    run = ws.run(task, autonomy="full").rests("failed")
    assert (run.statuses, (ws / "live").exists()) == (["denied", *["succeeded"] * 3], False)


def test_a_failed_outcome_without_a_rollback_goes_to_a_person(ws, sandbox):
    task = {**sh("touch live"), "promotion": {"outcome": {"check": False, "after_seconds": 0}}}
    run = ws.run(task, autonomy="full").completes()
    watcher_of(run).choose("answer", "question", comment="Seen").rests("failed")
    assert (run.status, run.data["outcome"]) == ("completed", "failed")


def test_the_gate_has_the_same_terms_with_reported_evidence(ws, member):
    outcome = {"check": "test -e live", "after_seconds": 0}
    ws.rule("allow", prefix="cp app live", promotion={**TERMS, "outcome": outcome})
    agent = Agent(ws, member("robot", scope="start"))

    def ask(call_id, command, ok=None):
        answer = agent.ask(call_id, command=command)
        if ok is not None:
            agent.api.post("gate/result/", {**agent.ids(call_id), "ok": ok}, 204)
        return answer

    assert f"Run exactly `{TESTS}`" in ask("1", "cp app live")["reason"]
    ask("2", TESTS)
    assert ask("3", "cp app live")["decision"] == "deny"  # allowed is not passed
    ws.write("live", "")
    ws.write("app", "bad\n")
    ask("4", TESTS, ok=True)
    ask("failing", "cp app live", ok=False)
    assert agent.run.data["outcome"] is None
    assert ask("5", "cp app live", ok=True)["decision"] == "allow"
    until(lambda: agent.run.data["outcome"] == "held")
    receipt = ws.api.get(f"calls/{agent.run.calls[-1]['id']}/receipt/")["receipt"]
    assert (receipt["evidence"][0]["source"], receipt["what"]["source"]) == ("reported",) * 2
    assert ws.run(sh("cp app live")).rests("failed").statuses == ["denied", "failed"]


@pytest.mark.parametrize(
    ("promotion", "said"),
    [
        ({"evidence": ["tset"]}, "Did you mean 'test'"),
        ({"evidnce": ["test"]}, "Did you mean 'evidence'"),
        ({"outcome": {"check": "a", "after": 1}}, "Did you mean 'after_seconds'|Choose from"),
        ({"authority": {"approvers": 0}}, "approvers"),
        ({"outcome": {"check": "a ${{ inputs.b }}"}}, "no input 'b'"),
    ],
)
def test_broken_terms_are_refused_with_their_line(idle_ws, promotion, said):
    text = runbook(sh("true", id="test"), {**sh("true"), "promotion": promotion})
    refusal = idle_ws.api.post("runs/", {"workspace": idle_ws.id, "runbook": text}, 400)["detail"]
    assert (bool(re.search(said, refusal)), "line" in refusal) == (True, True)


def test_a_command_cannot_change_the_state_and_promote_it_at_once(guarded):
    run = guarded.run(sh("echo bad > app && cp app live"), autonomy="full").rests("failed")
    assert ("a call of their own" in run.output, guarded.read("app")) == (True, "good\n")


def test_a_rules_rollback_is_exempt_only_as_a_rollback(guarded):
    outcome = {"check": "false", "after_seconds": 0, "rollback": "cp app live"}
    guarded.rule("allow", prefix="touch canary", promotion={"outcome": outcome})
    guarded.write("app", "bad\n")
    guarded.run(sh("cp app live")).rests("failed")
    watcher_of(guarded.run(sh("touch canary")).completes()).approve().rests("failed")
    assert guarded.read("live") == "bad\n"


def test_an_edited_probe_does_not_make_an_outcome_hold(ws, sandbox):
    task = {**sh("touch live"), "promotion": {"outcome": {"check": "false", "after_seconds": 0}}}
    run = ws.run(task, autonomy="advisory").approve().completes()
    watcher_of(run).choose("edit", args={"command": "true"}).card("question")
    assert run.data["outcome"] == "unknown"


def watcher_of(run):
    (promotion,) = run.api.all(f"runs/{run.id}/promotions/")
    return Run(run.api, run.api.get(f"runs/{promotion['watcher']}/"))
