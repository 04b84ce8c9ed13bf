import pytest

from tests.support.api import runbook, sh
from tests.support.model import done, finish, plan, task

CHECK = {"command": "printenv STAGE", "connections": ["live"]}


@pytest.fixture
def connected(ws, sandbox):
    for name in ("live", "staging"):
        ws.connect(name, programs=["printenv"], variables={"STAGE": name}, plain=["STAGE"])
    return ws


def test_a_runbooks_check_gets_its_connection_once_a_person_allows_it(connected):
    run = connected.run(sh("true", check=CHECK), autonomy="full").choose("approve", "plan")
    assert "first use of the connection live" in " ".join(run.card()["reasons"])
    assert run.approve().completes().output == "live\n"


def test_the_api_gives_such_a_check_as_its_command(connected):
    run = connected.run(sh("true", check=CHECK)).rests("waiting")
    assert run.data["tasks"][0]["check"] == "printenv STAGE"


def test_a_checks_connection_can_be_an_input(connected):
    check = CHECK | {"connections": ["${{ inputs.stage }}"]}
    text = runbook(sh("true", check=check), inputs={"stage": {"type": "string"}})
    run = connected.start(runbook=text, inputs={"stage": "staging"})
    assert run.choose("approve", "plan").approve().completes().output == "staging\n"


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ({"command": "true", "conections": ["live"]}, "connections"),
        ({"connections": ["live"]}, "command: is required"),
        (["true"], "must be text"),
        (None, "is empty"),
    ],
)
def test_a_mistake_in_a_runbooks_check_is_named(ws, check, said):
    body = {"workspace": ws.id, "runbook": runbook(sh("true", check=check))}
    assert said in ws.api.post("runs/", body, 400)["detail"]


def test_a_models_check_gets_its_connection(connected, model):
    model.script(plan(task("look", check=CHECK)), done("look"), finish())
    run = connected.start(goal="Go").choose("approve", "plan")
    assert run.card()["args"] == CHECK
    assert run.approve().completes().output == "live\n"


def test_the_plans_card_shows_a_checks_connection(connected, model, ada):
    model.script(plan(task("look", check=CHECK)))
    run = connected.start(goal="Go")
    run.card("plan")
    assert "through live" in ada.get(f"/runs/{run.id}/").text


@pytest.mark.parametrize("other", ["printenv STAGE", CHECK | {"connections": ["staging"]}, None])
def test_a_new_plan_asks_before_it_changes_a_checks_connection(connected, model, other):
    model.script(plan(task("look", check=CHECK)), plan(task("look", check=other)))
    run = connected.start(goal="Go", autonomy="full").choose("approve", "plan")
    assert "a check through live" in run.card("plan")["reasons"][0]
